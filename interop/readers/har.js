// Validates an HTTP archive, and prints its statuses. usage: har.js FILE
import { readFileSync } from "node:fs";
import { har } from "har-validator";

const archive = await har(JSON.parse(readFileSync(process.argv[2], "utf8")));
console.log(JSON.stringify(archive.log.entries.map((entry) => entry.response.status)));
