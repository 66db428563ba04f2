import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { expect } from "./fixtures";
import type { Forge, Machine } from "./machine";

export type Fault = "drops" | "delays" | "buffers" | "refuses";

const DELAY = 28_000;
const BUFFER = 4096;

/** A stand-in for a bad network or proxy. It passes everything on until it is given a fault. */
export class FaultyProxy {
  private fault?: Fault;
  private readonly sockets = new Set<Socket>();
  private readonly dead = new WeakSet<Socket>();
  private readonly server = http.createServer((request, response) => this.pass(request, response));

  constructor(private readonly forge: Forge) {
    this.server.keepAliveTimeout = 0;
    this.server.on("connection", (socket) => this.sockets.add(socket));
  }

  async start(): Promise<Forge> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    return { ...this.forge, origin: `http://127.0.0.1:${(this.server.address() as AddressInfo).port}` };
  }

  begin(fault: Fault): void {
    this.fault = fault;
    // As on a phone that has slept: the connections that were open say nothing more, and new ones work.
    if (fault === "drops") for (const socket of this.sockets) this.dead.add(socket);
  }

  heal(): void {
    this.fault = undefined;
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  private pass(request: http.IncomingMessage, response: http.ServerResponse): void {
    if (this.fault === "refuses" && request.url?.startsWith("/_page/")) {
      response.writeHead(502).end("<h1>Bad gateway</h1>");
      return;
    }
    const send = (step: () => void) => {
      if (this.dead.has(request.socket)) return;
      if (this.fault === "delays") setTimeout(step, DELAY).unref();
      else step();
    };
    const { method, headers } = request;
    const onward = http.request(this.forge.origin + request.url, { method, headers }, (answer) => {
      let held = Buffer.alloc(0);
      const flush = (isLast: boolean) => {
        const bytes = held;
        held = Buffer.alloc(0);
        send(() => response.writableEnded || response[isLast ? "end" : "write"](bytes));
      };
      response.writeHead(answer.statusCode ?? 502, answer.headers);
      answer.on("data", (bytes) => {
        held = Buffer.concat([held, bytes]);
        if (this.fault !== "buffers" || held.length >= BUFFER) flush(false);
      });
      answer.on("end", () => flush(true));
    });
    onward.on("error", () => response.destroy());
    response.on("close", () => onward.destroy());
    request.pipe(onward);
  }
}

/** The real nginx, set to buffer the event stream although FORGE asks it not to. */
export async function behindNginx(machine: Machine, program: string, forge: Forge): Promise<Forge> {
  const probe = new FaultyProxy(forge);
  const { origin } = await probe.start();
  probe.stop();
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
  // As root it looks for a group that not every system has.
  const user = process.getuid?.() === 0 ? "user root root;" : "";
  machine.write(
    "nginx/nginx.conf",
    `${user} daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
    http { access_log off; proxy_max_temp_file_size 0; ${folders.join(" ")}
      server { listen ${new URL(origin).host}; location / {
        proxy_pass ${forge.origin}; proxy_set_header Host $http_host; proxy_ignore_headers X-Accel-Buffering;
      } } }`,
  );
  const words = ["-p", machine.path("nginx"), "-c", "nginx.conf", "-e", "stderr"];
  const stop = machine.keep(spawn(program, words, { env: machine.environment, stdio: "inherit" }));
  await expect(() => fetch(origin)).toPass({ timeout: 30_000 });
  return { ...forge, origin, stop };
}
