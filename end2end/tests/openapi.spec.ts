import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "../support/fixtures";

test("the demo's answers fit the OpenAPI description", async ({ machine, request }) => {
  test.slow();
  const forge = await machine.start(["demo"]);
  const headers = { authorization: `Bearer ${forge.token}` };
  const get = async (path: string) => (await request.get(forge.origin + path, { headers })).json();
  await expect.poll(async () => (await get("/api/v1/attention")).items.length).toBeGreaterThan(0);
  const { paths, components } = await get("/api/v1/openapi.json");
  const task = (await get("/api/v1/tasks?state=blocked")).tasks[0].id;
  const reviewed = "shop-r2";
  await expect.poll(async () => (await get(`/api/v1/runs/${reviewed}`)).state, { timeout: 60_000 }).toBe("review");
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  const checked = [];
  const conversation = (await get("/api/v1/conversations?bead=shop-e9")).conversations[0].id;
  const ids: Record<string, string> = { runs: reviewed, conversations: conversation, views: "release" };
  for (const path of Object.keys(paths)) {
    const content = paths[path].get?.responses["200"].content ?? {};
    const schema = content["application/json"]?.schema;
    if (!schema) continue;
    const id = ids[path.split("/")[3] ?? ""] ?? task;
    ajv.validate({ ...schema, components }, await get(path.replace("{id}", id)));
    expect(ajv.errors, path).toBeNull();
    checked.push(path);
  }
  expect(checked.length).toBeGreaterThan(10);
});
