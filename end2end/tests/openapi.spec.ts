import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "../support/fixtures";

test("the demo's answers fit the OpenAPI description", async ({ machine, request }) => {
  const forge = await machine.start(["demo"]);
  const headers = { authorization: `Bearer ${forge.token}` };
  const get = async (path: string) => (await request.get(forge.origin + path, { headers })).json();
  await expect.poll(async () => (await get("/api/v1/attention")).items.length).toBeGreaterThan(0);
  const { paths, components } = await get("/api/v1/openapi.json");
  const task = (await get("/api/v1/tasks?state=blocked")).tasks[0].id;
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  const checked = [];
  // The demo has no runs, so asking for one gives the refusal.
  for (const path of Object.keys(paths)) {
    const { content } = paths[path].get.responses[path.includes("runs/") ? "default" : "200"];
    const schema = content["application/json"]?.schema;
    if (!schema) continue;
    ajv.validate({ ...schema, components }, await get(path.replace("{id}", task)));
    expect(ajv.errors, path).toBeNull();
    checked.push(path);
  }
  expect(checked.length).toBeGreaterThan(10);
});
