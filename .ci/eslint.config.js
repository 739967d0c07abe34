import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: { console: "readonly", process: "readonly" } },
    // A hook names all its parameters, for the reader's sake.
    rules: { "no-unused-vars": ["error", { args: "none" }] },
  },
];
