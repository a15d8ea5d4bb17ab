// Sliders for an explained run, whose answers come from replaying it here.
import type { Model } from "../../data/model";
import type { Recording } from "../../data/recording";
import type { Explanation } from "../../data/tables";
import { isFiltered } from "../../model/selection";
import { get, matchesSearch, set } from "../../model/state";
import { predict, type Prediction, type Scenario } from "../../replay/predict";
import { bar, fill, link, make, notice, withAttributes, type View } from "../../ui/dom";
import { duration, shellCommand } from "../../ui/format";
import { table, type Column } from "../../ui/table";
import { drawPath } from "./path";
import { chosenScenario, fasterText } from "./scenario";

const mostSliders = 8;
// In milliseconds, for the replay between two redraws.
const turn = 50;

// As the report rounds, and without a minus sign on zero.
function tenths(value: number): string {
  return ((Math.sign(value) * Math.round(10 * Math.abs(value))) / 10 + 0).toFixed(1).replace("-0.0", "0.0");
}

function outcomeOf({ gain, interval }: Prediction, length: number): string {
  const isMore = tenths(gain).startsWith("-");
  const range = interval && (isMore ? [-interval[1], -interval[0]] : interval).map(tenths).join(" to ");
  return `The run would take ${duration(length * (1 - gain / 100))}, which is ${tenths(Math.abs(gain))}% ${isMore ? "more" : "less"} time${range ? ` (${range})` : ""}.`;
}

function commandOf(recording: Recording, model: Model, { faster, processors }: Scenario): string {
  const whatIfs = [...faster].flatMap(([id, percent]) => ["--what-if", `${model.functions[id].pattern}=${percent}`]);
  return shellCommand(
    recording.reportCommand([
      ...whatIfs,
      ...(processors !== model.processors ? ["--processors", String(processors)] : []),
    ]),
  );
}

// Those with most time on the path or on the processors first, as the report tries them.
function candidatesOf({ rows }: Explanation, model: Model): number[] {
  const weights = new Map<string, number>();
  for (const row of rows)
    weights.set(row.function, (weights.get(row.function) ?? 0) + row.time + row.processorTime / model.processors);
  const weightOf = (id: number): number => weights.get(model.functions[id].name) ?? 0;
  return [...model.functions.keys()]
    .filter((id) => /^[^[]/.test(model.functions[id].name))
    .sort((a, b) => weightOf(b) - weightOf(a));
}

class Slider {
  private readonly input = withAttributes(make("input"), { type: "range" });
  private readonly value = make("span", "value");
  readonly element: HTMLElement;

  constructor(title: string, least: number, most: number, moved: (value: number) => void) {
    withAttributes(this.input, { min: String(least), max: String(most), "aria-label": title });
    this.input.addEventListener("input", () => moved(this.input.valueAsNumber));
    this.element = make("label", "slider", make("code", "", title), this.input, this.value);
  }

  show(value: number, text: string): void {
    this.input.valueAsNumber = value;
    this.input.setAttribute("aria-valuetext", text);
    this.value.textContent = text;
  }
}

class Panel {
  private readonly outcome = withAttributes(make("p", "outcome"), { role: "status" });
  private readonly canvas = withAttributes(make("canvas"), {
    role: "img",
    "aria-label": "The new critical path. The table below sums it up.",
  });
  private readonly shares = make("div");
  private readonly notes = make("div");
  private readonly list = make("div");
  private readonly sliders = new Map<number, Slider>();
  private readonly processors: Slider;
  private readonly candidates: number[];
  readonly element: HTMLElement;
  private listed = "";
  private job?: { key: string; steps: Generator<Prediction | undefined, void>; found?: Prediction };

  constructor(
    private readonly recording: Recording,
    private readonly explanation: Explanation,
    private readonly model: Model,
  ) {
    this.candidates = candidatesOf(explanation, model);
    const most = Math.max(4 * model.processors, Math.min(model.lanes.length, 256));
    this.processors = new Slider("processors", 1, most, (value) =>
      set({ processors: value === model.processors ? "" : String(value) }),
    );
    this.element = make(
      "div",
      "beside what-if",
      make(
        "section",
        "",
        make("h2", "", "If these took less time"),
        this.list,
        make("h2", "", "If it had"),
        this.processors.element,
        this.notes,
      ),
      make(
        "section",
        "",
        make("h2", "", "Then"),
        this.outcome,
        this.canvas,
        make("h2", "", "The critical path after that change"),
        this.shares,
      ),
    );
  }

  update(): void {
    const { model } = this;
    const scenario = chosenScenario(model);
    this.showSliders(scenario);
    const isChanged = scenario.faster.size > 0 || scenario.processors !== model.processors;
    fill(
      this.notes,
      notice(
        "A function includes the library code that it calls. The search finds other functions.",
        isFiltered() && " A replay is always of the whole run.",
      ),
      isChanged &&
        notice(
          link({ faster: "", processors: "" }, "Start again"),
          ", or get these figures from ",
          make("code", "", commandOf(this.recording, model, scenario)),
        ),
    );
    const key = `${get("faster")} ${get("processors")}`;
    if (this.job?.key !== key) this.work((this.job = { key, steps: predict(model, scenario) }));
    else this.showAnswer();
  }

  // The sliders stay where they are while one of them is dragged.
  private showSliders({ faster, processors }: Scenario): void {
    const { model } = this;
    const matching = this.candidates.filter((id) => matchesSearch(model.functions[id].name)).slice(0, mostSliders);
    const before = this.listed.startsWith(`${get("search")}\n`) ? [...this.sliders.keys()] : [];
    const ids = [...new Set([...before, ...matching, ...faster.keys()])];
    if (this.listed !== (this.listed = `${get("search")}\n${ids.join()}`)) {
      this.sliders.clear();
      for (const id of ids) {
        const moved = (percent: number): void =>
          set({ faster: fasterText(chosenScenario(model).faster.set(id, percent)) });
        this.sliders.set(id, new Slider(model.functions[id].label, 0, 100, moved));
      }
      fill(
        this.list,
        ...[...this.sliders.values()].map(({ element }) => element),
        ids.length === 0 && notice("No function matches."),
      );
    }
    for (const [id, slider] of this.sliders) slider.show(faster.get(id) ?? 0, `${faster.get(id) ?? 0}% less`);
    this.processors.show(processors, processors === model.processors ? `${processors}, as it had` : String(processors));
  }

  // A long replay goes on between redraws, until the scenario changes.
  private work(job: NonNullable<Panel["job"]>): void {
    if (job !== this.job) return;
    const [until, before] = [performance.now() + turn, job.found];
    let step = job.steps.next();
    for (; !step.done; step = job.steps.next()) {
      job.found = step.value ?? job.found;
      if (performance.now() > until) break;
    }
    if (job.found !== before || before === undefined) this.showAnswer();
    if (!step.done) setTimeout(() => this.work(job));
  }

  private showAnswer(): void {
    const { model, explanation } = this;
    const found = this.job?.found;
    this.element.setAttribute("aria-busy", String(found?.interval === undefined));
    if (found === undefined) return void fill(this.outcome, "Replaying…");
    const isChanged = get("faster") !== "" || get("processors") !== "";
    fill(
      this.outcome,
      isChanged
        ? outcomeOf(found, explanation.length)
        : `The run takes ${duration(explanation.length)}. Move a slider.`,
    );
    drawPath(this.canvas, this.recording, model, found);
    const columns: Column<Prediction["shares"][0]>[] = [
      {
        title: "Path",
        isNumber: true,
        key: ([, share]) => share,
        cell: ([, share]) => bar(share / 100, `${tenths(share)}%`),
      },
      { title: "Function", key: ([id]) => id, cell: ([id]) => model.functions[id].label },
    ];
    fill(
      this.shares,
      table(
        columns,
        found.shares.filter(([, share]) => share >= 0.5),
        { most: 12 },
      ),
    );
  }
}

export function whatIfView(recording: Recording, explanation: Explanation): View {
  const element = make("div");
  let panel: Panel | undefined;
  return {
    element,
    update() {
      const model = recording.replayModel();
      if (model === undefined)
        return void fill(
          element,
          notice(
            "This run has too many steps to replay in a page. Record a shorter one, or ask with ",
            make("code", "", "fulcrum report --what-if FUNCTION=50"),
            ".",
          ),
        );
      if (panel === undefined) fill(element, (panel = new Panel(recording, explanation, model)).element);
      panel.update();
    },
  };
}
