import js from "@eslint/js";
import typescript from "typescript-eslint";

// Names come from the profiled program, and must only ever be set as text.
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "html"];

const node = Object.fromEntries(["console", "Event", "performance", "process", "URL", "URLSearchParams"].map((name) => [name, "readonly"]));

export default typescript.config(js.configs.recommended, typescript.configs.strict, { files: ["test/**/*.js"], languageOptions: { globals: node } }, {
  files: ["src/**/*.ts"],
  rules: {
    "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    "no-restricted-properties": ["error", ...markup.map((property) => ({ property }))],
  },
});
