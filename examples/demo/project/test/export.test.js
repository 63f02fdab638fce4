import assert from "node:assert/strict";
import { test } from "node:test";
import { csvLine } from "../src/csv.js";
import { escapeHtml } from "../src/html.js";

test("quotes in a cell are doubled", () => assert.equal(csvLine(['27" screen', "1"]), '"27"" screen",1'));
test("markup is escaped once", () => assert.equal(escapeHtml("a<b & c"), "a&lt;b &amp; c"));
