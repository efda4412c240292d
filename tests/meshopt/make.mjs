// Writes streams.json: what meshoptimizer's own encoder and decoder give for a few made-up meshes.
//   npm install meshoptimizer@1.3.0 && node make.mjs > streams.json
import { createHash } from "node:crypto";
import { MeshoptDecoder, MeshoptEncoder as encoder } from "meshoptimizer";

await Promise.all([encoder.ready, MeshoptDecoder.ready]);
let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
const bytes = (array) => new Uint8Array(array.buffer);
const text = (array) => Buffer.from(array).toString("base64");
const streams = [];

// A filter's last bit may differ between decoders, so its output is kept. For the rest a hash is enough.
function add(name, packed, count, stride, mode, filter = "NONE") {
  const plain = new Uint8Array(count * stride);
  MeshoptDecoder.decodeGltfBuffer(plain, count, stride, packed, mode, filter);
  const result = filter == "NONE" ? { sha256: createHash("sha256").update(plain).digest("hex") } : { plain: text(plain) };
  streams.push({ name, count, stride, mode, filter, packed: text(packed), ...result });
}

// Words that suit each channel mode and each width of group: constant, rare jumps, ramps, floats and noise.
const words = [
  () => 7,
  () => (random() < 0.05 ? 90 : 3),
  (n) => 250 * n + 65536 * 3 * n,
  (n) => new Uint32Array(Float32Array.of(Math.sin(n / 40)).buffer)[0],
  () => Math.floor(random() * 8) * 2 ** 21 + Math.floor(random() * 8) * 2 ** 6,
  () => random() * 2 ** 32,
];
for (const [count, width] of [[1, 1], [275, 6], [35, 64]]) {
  const word = (n, k) => (k < 6 ? words[k](n) : n >> 3);
  const values = Uint32Array.from({ length: count * width }, (_, i) => word(Math.floor(i / width), i % width));
  for (const version of [0, 1]) {
    const packed = encoder.encodeVertexBufferLevel(bytes(values), count, 4 * width, 3, version);
    add(`${count} elements, version ${version}`, packed, count, 4 * width, "ATTRIBUTES");
  }
}

// A grid in order, a restart from 0, a strip that runs up and then down, and triangles at random.
const corners = [];
for (let n = 0; n < 60; n++) corners.push(n, n + 1, n + 8, n + 1, n + 9, n + 8);
const grid = Uint32Array.from(corners);
encoder.reorderMesh(grid, true, false);
const order = [...grid, 0, 1, 2, 2, 1, 3];
for (let n = 500; n < 510; n++) order.push(400, n, n + 1);
for (let n = 710; n > 700; n--) order.push(600, n, n - 1);
for (let n = 0; n < 300; n++) order.push(Math.floor(random() * (n < 240 ? 24 : 60000)));
for (const Type of [Uint16Array, Uint32Array]) {
  const stride = Type.BYTES_PER_ELEMENT;
  for (const mode of ["TRIANGLES", "INDICES"]) {
    const packed = encoder.encodeGltfBuffer(bytes(Type.from(order)), order.length, stride, mode);
    add(`${mode.toLowerCase()} of ${stride} bytes`, packed, order.length, stride, mode);
  }
}

const unit = (size) => {
  const parts = Array.from({ length: size }, () => random() - 0.5);
  return [...parts.map((part) => part / Math.hypot(...parts)), -1].slice(0, 4);
};
const colour = () => [random(), random(), random(), random()];
for (const [filter, encode, stride, bits, element] of [
  ["OCTAHEDRAL", "Oct", 4, 7, () => unit(3)],
  ["OCTAHEDRAL", "Oct", 8, 12, () => unit(3)],
  ["QUATERNION", "Quat", 8, 12, () => unit(4)],
  ["EXPONENTIAL", "Exp", 16, 15, () => unit(4).map((part) => part * 10 ** (8 * random() - 4))],
  ["COLOR", "Color", 4, 6, colour],
  ["COLOR", "Color", 8, 11, colour],
]) {
  const values = Float32Array.from(Array.from({ length: 32 }, element).flat());
  const filtered = encoder[`encodeFilter${encode}`](values, 32, stride, bits);
  const packed = encoder.encodeGltfBuffer(filtered, 32, stride, "ATTRIBUTES", 1);
  add(`${filter.toLowerCase()} of ${stride} bytes`, packed, 32, stride, "ATTRIBUTES", filter);
}
console.log(JSON.stringify(streams, null, 1));
