import crypto from "node:crypto";
import type { Heard } from "./receiver";

const bytes = (text: string) => Buffer.from(text, "base64url");

/** The worked example of RFC 8291. Its keys are those of the stand-in's subscription too. */
export const EXAMPLE = {
  p256dh: "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4",
  privateKey: "q1dXpw3UpT5VOmu_cf_v6ih07Aems3njxI-JWgLcM94",
  auth: "BTBZMqHH6r4Tts7J_aSIgg",
  text: "When I grow up, I want to be a watermelon",
  message: bytes(
    "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6PBru3jl7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxsj_Qulcy4a-fN",
  ),
};

/** Written from the RFC, so it shares no code with the sender. */
export function decrypt(message: Buffer): string {
  const salt = message.subarray(0, 16);
  const sendersKey = message.subarray(21, 21 + message[20]);
  const record = message.subarray(21 + message[20]);
  const exchange = crypto.createECDH("prime256v1");
  exchange.setPrivateKey(bytes(EXAMPLE.privateKey));
  const info = Buffer.concat([Buffer.from("WebPush: info\0"), bytes(EXAMPLE.p256dh), sendersKey]);
  const secret = Buffer.from(
    crypto.hkdfSync("sha256", exchange.computeSecret(sendersKey), bytes(EXAMPLE.auth), info, 32),
  );
  const derived = (name: string, length: number) =>
    Buffer.from(crypto.hkdfSync("sha256", secret, salt, `Content-Encoding: ${name}\0`, length));
  const cipher = crypto.createDecipheriv("aes-128-gcm", derived("aes128gcm", 16), derived("nonce", 12));
  cipher.setAuthTag(record.subarray(-16));
  const padded = Buffer.concat([cipher.update(record.subarray(0, -16)), cipher.final()]);
  return String(padded.subarray(0, padded.lastIndexOf(2)));
}

/** The claims of a push's token, if `key` has signed it (RFC 8292). */
export function claimsOf({ headers }: Heard, key: string): object | undefined {
  const [, signed, claims, signature, sent] =
    /^vapid t=([\w-]+\.([\w-]+))\.([\w-]+), k=(.+)$/.exec(headers.authorization ?? "") ?? [];
  const [x, y] = [1, 33].map((start) => bytes(key).toString("base64url", start, start + 32));
  const verifier = crypto.createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
  const isSigned = crypto.verify(
    "sha256",
    Buffer.from(signed),
    { key: verifier, dsaEncoding: "ieee-p1363" },
    bytes(signature),
  );
  return isSigned && sent === key ? JSON.parse(String(bytes(claims))) : undefined;
}
