import { isFiltered } from "../model/selection";
import { get, matchesSearch } from "../model/state";
import { fill, make, type View } from "../ui/dom";

export function reportView(text: string): View {
  const element = make("div");
  return {
    element,
    update() {
      const lines = text
        .split("\n")
        .map((line) =>
          make(
            get("search") !== "" && matchesSearch(line) ? "mark" : /^\S/.test(line) ? "strong" : "span",
            "",
            `${line}\n`,
          ),
        );
      fill(
        element,
        isFiltered() &&
          make("p", "notice", "This is of the whole run. fulcrum report takes --from, --to and --thread."),
        make("pre", "", ...lines),
      );
    },
  };
}
