import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["venv"] },
  js.configs.recommended,
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
  { files: ["page.js", "page.test.mjs"], languageOptions: { globals: globals.browser } },
];
