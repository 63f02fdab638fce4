import assert from "node:assert/strict";
import { test } from "node:test";
import { dueDate } from "../src/dates.js";

test("thirty days from mid-January", () => assert.equal(dueDate("2024-01-15", 30), "2024-02-14"));
