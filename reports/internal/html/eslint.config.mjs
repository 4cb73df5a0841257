import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: { sourceType: "script", globals: globals.browser },
    // A page joins the scripts into one, so they share their top-level names. tsc checks those.
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }], "max-len": ["error", 120] },
  },
];
