// Making transforms, and the trail of those that are in force.
import type { Recording } from "../data/recording";
import { set } from "../model/state";
import { transformKinds, transformsOf, withTransforms, type Transform } from "../model/transforms";
import { button, link, make, withAttributes, type Child } from "../ui/dom";

const words = {
  focus: ["Focus", "Focused on", "Keep only the time under this function, and make it the root"],
  merge: ["Merge", "Merged", "Take this function out of every stack, and give its own time to its callers"],
  hide: ["Hide", "Hidden", "Leave out all the time that has this function on its stack"],
};

function add(recording: Recording, transform: Transform): void {
  set(withTransforms([...transformsOf(recording), transform]));
}

export function transformButtons(recording: Recording, routine: number): HTMLElement {
  return make(
    "span",
    "buttons",
    ...transformKinds.map((kind) =>
      withAttributes(
        button(words[kind][0], () => add(recording, { kind, routine })),
        { title: `${words[kind][2]} (${kind[0]})` },
      ),
    ),
  );
}

// Each goes by its first letter.
export function transformByKey(recording: Recording, { key }: KeyboardEvent, routine = 0): boolean {
  const kind = transformKinds.find((one) => one[0] === key);
  if (kind === undefined || routine === 0) return false;
  add(recording, { kind, routine });
  return true;
}

export function transformTrail(recording: Recording): Child[] {
  const all = transformsOf(recording);
  return all.map((one) => {
    const text = `${words[one.kind][1]}: ${recording.functions[one.routine].label}`;
    const undo = link(withTransforms(all.filter((other) => other !== one)), "undo");
    return make("span", "chip", text, " ", withAttributes(undo, { "aria-label": `undo ${text}` }));
  });
}
