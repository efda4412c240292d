// Each case is the body of a main(), after rig.HEAD. What comes before a line of --- goes outside it.
// «wrong|mended» marks the difference between its two forms, and // <- the lines that its finding must name.

== race: nobody waits for a shared value
if (lane == 0u) tile[0] = x;  // <-
«|barrier();»
result[i] = tile[0] * x;  // <-

== race: a neighbour is read before it has written
tile[lane] = 0.0; barrier();
float before = tile[(lane + 1u) % 64u];  // <-
«|barrier();»
tile[lane] = x;  // <-
result[i] = before;

== race: a memory barrier is taken for a barrier
tile[lane] = x;  // <-
«memoryBarrierShared();|barrier();»
result[i] = tile[63u - lane];  // <-

== race: the last steps of a sum count on running in step
tile[lane] = x; barrier();
for (uint gap = 32u; gap > 0u; gap >>= 1) {
    if (lane < gap) tile[lane] += tile[lane + gap];  // <-
    «if (gap > 2u)|» barrier();
}
if (lane == 0u) result[gl_WorkGroupID.x] = tile[0];

== race: a tile is refilled while it is read
float sum = 0.0;
for (uint first = 0u; first < 256u; first += 64u) {
    tile[lane] = value[first + lane];  // <-
    barrier();
    for (uint k = 0u; k < 64u; k++) sum += tile[k];  // <-
    «|barrier();»
}
result[i] = sum;

== race: a scan in place
tile[lane] = x; barrier();
for (uint gap = 1u; gap < 64u; gap *= 2u) {
    float left = lane >= gap ? tile[lane - gap] : 0.0;  // <-
    «|barrier();»
    tile[lane] += left;  // <-
    barrier();
}
result[i] = tile[lane];

== race: a barrier does not order work groups
shown[i] = n;  // <-
memoryBarrierBuffer(); barrier();
tally[i] = shown[i ^ «64u|1u»];  // <-

== race: a barrier alone does not order a buffer
shown[i] = n;  // <-
«|memoryBarrierBuffer();» barrier();
tally[i] = shown[i ^ 1u];  // <-

== race: a buffer that is not coherent
«tally|shown»[i] = n;  // <-
groupMemoryBarrier(); barrier();
result[i] = float(«tally|shown»[i ^ 1u]);  // <-

== race: the wrong memory barrier for an image
layout(r32f, binding = 1) coherent uniform image2D both;
---
imageStore(both, at, vec4(x));  // <-
«memoryBarrierBuffer();|memoryBarrierImage();» barrier();
result[i] = imageLoad(both, at ^ ivec2(1, 0)).r;  // <-

== race: a histogram with no atomic
«tally[n % 8u] += 1u;|atomicAdd(tally[n % 8u], 1u);»  // <-

== race: one invocation of each group adds to a total
if (lane == 0u) «tally[0] += n;|atomicAdd(tally[0], n);»  // <-

== race: a shared total is cleared while others add
if (lane == 0u) flag = 0u;  // <-
«|barrier();»
atomicAdd(flag, n);  // <-
barrier();
tally[i] = flag;

== race: a shared total is read while others add
if (lane == 0u) flag = 0u;
barrier();
atomicMax(flag, n);  // <-
«|barrier();»
tally[i] = flag;  // <-

== race: a list that atomics fill is read too soon
tile[lane] = 0.0; if (lane == 0u) flag = 0u;
barrier();
uint slot = atomicAdd(flag, 1u);
if (slot < 32u) tile[slot] = x;  // <-
«|barrier();»
result[i] = tile[63u - lane];  // <-

== race: a step in place
float mean = x + value[min(i + 1u, 255u)];  // <-
«value|result»[i] = mean;  // <-

== race: one buffer under two names
layout(std430, binding = «1|2») buffer Again { float again[]; };
---
again[i] = value[255u - i];  // <-

== race: an image is filtered in place
imageStore(«source|target», at, imageLoad(source, at + 1));  // <-

== race: an image is sampled while it is written
imageStore(«source|target», at, textureLod(picture, (vec2(at) + 1.5) / 16.0, 0.0) + 1.0);  // <-

== race: two invocations write one texel
imageStore(target, at «/ 2|», vec4(x));  // <-

== race: within a function
void put(uint k, float v) { tile[k] = v; }  // <-
float got(uint k) { return tile[k]; }  // <-
---
put(lane, x);
«|barrier();»
result[i] = got(lane ^ 1u);

== barrier: spare invocations leave early
«if (i >= 250u) return;|»
tile[lane] = x;
barrier();  // <-
result[i] = tile[lane & ~1u];

== barrier: within an if
tile[lane] = x;
if («lane < 32u|gl_WorkGroupID.x < 9u») {
    barrier();  // <-
}
result[i] = tile[lane];

== barrier: one in each arm
if («lane|gl_WorkGroupID.x» % 2u == 0u) barrier();  // <-
else barrier();  // <-
result[i] = x;

== barrier: in a loop whose length differs
for (uint k = «lane|0u»; k < 100u; k += 64u) {
    barrier();  // <-
}
result[i] = x;

== barrier: skipped by a continue
for (uint k = 0u; k < 4u; k++) {
    if («lane|gl_WorkGroupID.x» == k) continue;
    barrier();  // <-
}
result[i] = x;

== uninitialised: a sum with no start
float sum«| = 0.0»;  // <-
for (uint k = 0u; k < n; k++) sum += value[k];
result[i] = sum;  // <-

== uninitialised: set on one path only
float y, z«| = 1.0»;  // <-
if (x > 0.0) z = x;
result[i] = z;  // <-

== uninitialised: one component of a vector
vec3 v;  // <-
v.xy = vec2(x); «|v.z = 0.0;»
result[i] = length(v);  // <-

== uninitialised: one element of an array
float near[4];  // <-
for (int k = «1|0»; k < 4; k++) near[k] = x;
result[i] = near[n % 4u];  // <-

== uninitialised: an out parameter
void halve(float y, out float z) {  // <-
    if (y > 0.0) z = y / 2.0; «|else z = 0.0;»
}
---
float z = 1.0;
halve(x, z);
result[i] = z;  // <-

== uninitialised: an out parameter is added to
void add(float y, «out|inout» float z) {  // <-
    z += y;
}
---
float z = 1.0;
add(x, z);
result[i] = z;  // <-

== uninitialised: a second call finds no leftovers
float last(float y) {
    float kept«| = 0.0»;  // <-
    if (y > 0.0) kept = y;
    return kept;
}
---
float sum = 0.0;
for (int k = 1; k >= -1; k -= 2) sum += last(float(k));
result[i] = sum;  // <-

== uninitialised: each iteration finds no leftovers
for (uint k = 0u; k < 4u; k++) {
    float weight«| = 0.0»;  // <-
    if (k == 0u) weight = x;
    result[i] += weight;  // <-
}

== right: a variable outlasts an iteration if it is declared outside the loop
float last;
for (uint k = 0u; k < 4u; k++) {
    if (k > 0u) result[i] += last;
    last = value[k];
}

== uninitialised: a function runs off its end
float positive(float y) { if (y > 0.0) return y; «|return 0.0;» }
---
result[i] = positive(x);  // <-

== uninitialised: a global
float total«| = 0.0»;  // <-
---
total += x;
result[i] = total;  // <-

== uninitialised: as a condition
bool found«| = false»;  // <-
if (x > 0.5) found = true;
if (found) result[i] = 1.0;  // <-

== uninitialised: as an index
int best«| = 0»;  // <-
if (x > 0.5) best = 3;
result[i] = value[best];  // <-

== uninitialised: a shared total that nobody cleared
shared uint total;  // <-
---
«|if (lane == 0u) total = 0u;» barrier();
atomicAdd(total, n); barrier();
tally[i] = total;  // <-

== uninitialised: shared memory does not outlast a group
shared float kept;  // <-
---
if («i|lane» == 0u) kept = x;
barrier();
result[i] = kept;  // <-

== uninitialised: the corner of a halo
shared float halo[9][9];  // <-
---
for (uint k = lane; k < «80u|81u»; k += 64u) halo[k / 9u][k % 9u] = value[k];
barrier();
imageStore(target, at, vec4(halo[lane / 8u + 1u][lane % 8u + 1u]));  // <-

== out_of_range: before the start
result[i] = «value[int(i) - 1]|i > 0u ? value[i - 1u] : 0.0»;  // <-

== out_of_range: an unsigned index wraps round
result[i] = value[«i - 1u|max(i, 1u) - 1u»];  // <-

== out_of_range: a write past the end
«|if (i < 255u)» result[i + 1u] = x;  // <-

== out_of_range: an append with no room
uint slot = atomicAdd(tally[0], 2u);
«|if (slot < 256u)» result[slot] = x;  // <-

== out_of_range: past a shared array
tile[lane] = x; barrier();
result[i] = tile[(lane + 1u) «|% 64u»];  // <-

== out_of_range: one row runs into the next
shared float rows[8][8];
---
rows[lane / 8u][lane % 8u] = x; barrier();
result[i] = rows[0][lane % «9u|8u»];  // <-

== out_of_range: a constant array
const float WEIGHTS[3] = float[](0.25, 0.5, 0.25);
---
result[i] = WEIGHTS[n % «4u|3u»];  // <-

== out_of_range: a uniform array
uniform float weights[5];
---
result[i] = weights[n % «6u|5u»];  // <-

== out_of_range: a vector's component
vec3 v = vec3(x, 1.0, 2.0);
result[i] = v[n % «4u|3u»];  // <-

== out_of_range: a block that is larger than its buffer
layout(std430, binding = 1) buffer Fixed { float all[512]; };
---
result[i] = all[i «* 2u|»];  // <-

== out_of_range: texelFetch does not clamp
result[i] = texelFetch(picture, «at + 1|min(at + 1, 15)», 0).r;  // <-

== out_of_range: a level that is not there
result[i] = texelFetch(picture, at / 2, «1|0»).r;  // <-

== undefined: pow of a negative number
result[i] = pow(«x|abs(x)», 2.0);  // <-

== undefined: pow of zero to zero
result[i] = pow(abs(x)«| + 1.0», x);  // <-

== undefined: sqrt
result[i] = max(sqrt(«x|abs(x)»), 0.0);  // <-

== undefined: inversesqrt
result[i] = min(inversesqrt(x * x«| + 1.0»), 9.0);  // <-

== undefined: log
result[i] = log(abs(x)«| + 1.0»);  // <-

== undefined: acos
result[i] = acos(«2.0 * x|clamp(2.0 * x, -1.0, 1.0)»);  // <-

== undefined: atan at the origin
result[i] = atan(x, «x|1.0»);  // <-

== undefined: normalize of zero, hidden by a clamp
vec2 way = normalize(vec2(x, «x|1.0»));  // <-
result[i] = clamp(way.y, -1.0, 1.0);  // <-

== undefined: zero over zero
result[i] = x / (abs(x)«| + 1.0»);  // <-

== undefined: smoothstep backwards
result[i] = smoothstep(«float(n), 0.0|0.0, float(n)», x);  // <-

== undefined: clamp with crossed limits
result[i] = clamp(0.3, x, «0.5|1.5»);  // <-

== undefined: a shift by 32
tally[i] = n >> ((32u - n % 32u) «|& 31u»);  // <-

== undefined: a remainder of a negative number
int left = (int(i) «- 1|+ 255») % 256;  // <-
result[i] = float(left);  // <-

== undefined: an integer division by zero
tally[i] = 100u / (n % 4u«| + 1u»);  // <-

== undefined: uint of a negative number
tally[i] = uint(9.0 * «x|abs(x)»);  // <-

== undefined: int of too large a number
tally[i] = uint(int(x * «1e12|1e9»));  // <-

== undefined: bits outside the word
tally[i] = bitfieldExtract(n, int(n % 32u), «8|1»);  // <-

== undefined: a singular matrix
result[i] = inverse(mat2(x«| + 2.0», 0.0, 0.0, 1.0))[0][0];  // <-

== undefined: a blend does not hide it
result[i] = mix(sqrt(x), 0.0, «step(x, 0.0)|x <= 0.0»);  // <-

== undefined: it decides a branch
float root = sqrt(«x|abs(x)»);  // <-
if (root > 0.5) result[i] = 1.0;  // <-

== right: slots in any order
if (x > 0.0) result[atomicAdd(tally[0], 1u)] = x;

== right: slots from a counter
result[atomicCounterIncrement(counter)] = x;

== right: a list in shared memory, in any order
if (lane == 0u) flag = 0u;
barrier();
if (x > 0.0) tile[atomicAdd(flag, 1u)] = x;
barrier();
if (lane < flag) result[i] = tile[lane];

== right: a float total by compare and swap
uint seen = 0u, was;
do {
    was = seen;
    seen = atomicCompSwap(tally[0], was, floatBitsToUint(uintBitsToFloat(was) + x));
} while (seen != was);

== right: the winner of an exchange
if (atomicExchange(tally[0], 1u) == 0u) result[0] = x;

== right: the last group sums what the others left
if (lane == 0u) {
    shown[gl_WorkGroupID.x] = n;
    memoryBarrierBuffer();
    flag = atomicAdd(tally[0], 1u);
}
barrier();
if (flag == 3u && lane == 0u) tally[1] = shown[0] + shown[1] + shown[2] + shown[3];

== right: a lock
for (bool done = false; !done;) {
    if (atomicCompSwap(shown[0], 0u, 1u) == 0u) {
        shown[1] += n;
        memoryBarrierBuffer();
        atomicExchange(shown[0], 0u);
        done = true;
    }
}

== right: all raise the same flag
if (x > 0.0) tally[0] = 1u;

== right: all set a shared value to the same, and read it
flag = gl_WorkGroupID.x;
tally[i] = flag;

== right: each reads only what it wrote
tile[lane] = x; result[i] = tile[lane]; result[i] += result[i];

== right: neighbours share a vector, a component each
layout(std430, binding = 2) buffer Quads { vec4 quad[]; };
---
quad[i / 4u][i % 4u] = x;

== right: a whole record is read for a field that nobody writes
struct Body { float place; float speed; };
layout(std430, binding = 1) buffer Bodies { Body body[]; };
---
if (i < 128u) { Body other = body[127u - i]; body[i].speed = other.place; }

== right: all read, wait, and then write in place
float other = value[i ^ 1u];
barrier();
value[i] = other;

== right: two halves of a tile take turns
shared float halves[2][64];
---
halves[0][lane] = x;
for (uint k = 0u; k < 6u; k++) {
    barrier();
    halves[~k & 1u][lane] = halves[k & 1u][lane] + halves[k & 1u][lane ^ 1u << k];
}
result[i] = halves[0][lane];

== right: a whole group leaves early
if (gl_WorkGroupID.x == 2u) return;
tile[lane] = x; barrier();
result[i] = tile[63u - lane];

== right: invocations part and meet again before a barrier
float y = 0.0;
for (uint k = 0u; k < n; k++) { if (k == 7u) continue; if (k > 40u) break; y += x; }
switch (n % 3u) { case 0u: y += 1.0; case 1u: y *= 2.0; break; default: y = -y; }
tile[lane] = y; barrier();
result[i] = tile[63u - lane];

== right: a loop ends when a shared flag says so
for (uint k = 0u;; k++) {
    if (lane == 0u) flag = 0u;
    barrier();
    if (k < n / 16u) atomicOr(flag, 1u);
    barrier();
    if (flag == 0u) { tally[i] = k; break; }
    barrier();
}

== right: a field is copied though it was never set
struct Hit { bool found; float depth; };
---
Hit hit;
hit.found = x > 0.0;
if (hit.found) hit.depth = sqrt(x);
Hit copy = hit;
result[i] = copy.found ? copy.depth : 1.0;

== right: padding is stored though it was never set
struct Slot { float depth; float pad0; };
layout(std430, binding = 2) buffer Slots { Slot slot[]; };
---
Slot own;
own.depth = x;
if (i < 128u) slot[i] = own;

== right: an unset value goes through shared memory unused
float y;
if (lane < 32u) y = x;
tile[lane] = y; barrier();
result[i] = tile[lane % 32u];

== right: worked out, and not chosen
float root = sqrt(x);
bool large = root > 0.5;
result[i] = x > 0.0 && large ? root : 0.0;

== right: worked out, and then replaced
vec2 way = normalize(vec2(x));
if (x == 0.0) way = vec2(0.0);
result[i] = way.y;

== right: a guard that stops short
if (i > 0u && value[i - 1u] > 0.0 || i < 255u && value[i + 1u] > 0.0) result[i] = 1.0;

== right: outside an image
imageStore(target, at + 8, imageLoad(source, at - 8));

== right: the length of an array guards it
for (int k = int(i); k < value.length(); k += 100) result[i] += value[k];

== right: infinity as a start
float least = 1.0 / (x - x);
for (uint k = 0u; k < 4u; k++) least = min(least, value[k]);
result[i] = least;

== right: a NaN is tested for
float y = x / x;
result[i] = isnan(y) ? 0.0 : y;

== right: a comparison that rounding decides
float third = x / 3.0;
if (third * 3.0 < x) tile[lane] = 1.0; else tile[lane] = 2.0;
barrier();
result[i] = 0.0;
if (third * 3.0 > x) result[i] = tile[63u - lane];

== right: an index that rounding decides
atomicAdd(tally[uint(float(n) / 3.0 * 3.0)], 1u);

== right: the root of a difference that only rounding makes negative
float third = abs(x) / 3.0;
result[i] = sqrt(max(third * 3.0 - abs(x), 0.0));

== right: constants that a compiler folds its own way
result[i] = x * (1.0 - 0.999) + (x + 4096.1) - 4096.0;

== right: integers wrap
tally[i] = uint(int(n) * 2147483647 - 5) * 747796405u + (0u - n);

== uninitialised: after an early return that a hash decides
if (fract(sin(float(i + 1u) * 12.9898) * 43758.5453) < 0.01) return;
float sum«| = 0.0»; // <-
result[i] = sum + 1.0; // <-

== uninitialised: a member whose name only holds a word for padding
struct Boid { float cohesion, alignment, spareTime2Live, notepad; };
layout(std430, binding = 2) buffer Boids { Boid boids[]; };
---
float sum«| = 0.0»; // <-
if (i < 64u) boids[i].notepad = sum; // <-

== race: each writes its own hash to one word
result[«lane|i»] = fract(sin(float(i + 1u) * 12.9898) * 43758.5453); // <-

== race: a plain sum beside an atomic that guards something else
uint slot = atomicAdd(shown[0], 1u);
if (slot < 256u) tally[slot] = i;
«shown[1] += i|atomicAdd(shown[1], i)»; // <-

== undefined: the angle between a direction and itself
vec3 v = vec3(x, value[i ^ 1u], 0.3), a = normalize(v), b = normalize(3.0 * v);
result[i] = acos(«dot(a, b)|clamp(dot(a, b), -1.0, 1.0)»); // <-

== not_finite: a softmax that overflows
float own = exp(«200.0|2.0» * x);
result[i] = own / (own + 1.0); // <-

== right: the first read of a compare-and-swap loop is only a guess
uint guess = tally[0], found;
while ((found = atomicCompSwap(tally[0], guess, guess + 1u)) != guess) guess = found;

== not_finite: a NaN decides a branch
float big = exp(«200.0|2.0» * x), gap = big - 2.0 * big; // <-
if (gap < -1.0) result[i] = 1.0; // <-

== not_finite: a NaN ends a loop
float big = exp(«200.0|2.0» * x), left = big / (big + 1.0); // <-
for (; left > 0.1; left *= 0.5) tally[i]++; // <-

== not_finite: a NaN decides a selection, whose result is worked on
float big = exp(«200.0|2.0» * x), gap = big - 2.0 * big; // <-
float side = gap < -1.0 ? 2.0 : 3.0;
result[i] = sqrt(side) + x; // <-

== not_finite: a NaN decides a step
float big = exp(«200.0|2.0» * x), gap = big - 2.0 * big; // <-
result[i] = mix(x, 1.0, step(-1.0, gap)); // <-

== not_finite: a NaN decides the left side of an or
float big = exp(«200.0|2.0» * x), gap = big - 2.0 * big; // <-
if (gap < -1.0 || value[i ^ 1u] > 0.0) result[i] = 1.0; // <-

== not_finite: the greater of two NaNs decides a branch
vec2 big = exp(«200.0|2.0» * vec2(x, 1.01 * x)), gap = big * (big.yx - big); // <-
if (x > 0.5 && max(gap[0], gap[1]) > 1.0) result[i] = 1.0; // <-

== not_finite: a NaN chooses a texel
float big = exp(«200.0|2.0» * x), share = big / (big + 1.0); // <-
result[i] = textureLod(picture, vec2(share), 0.0).r; // <-

== right: a NaN decides what is then not chosen
float big = exp(200.0 * x), side = step(-1.0, big - 2.0 * big);
result[i] = x < 0.1 ? side : 0.0;

== right: a NaN is found by comparing it with itself
vec2 v = vec2(x / x, 1.0);
result[i] = v[0] > 2.0 || v[0] != v[0] ? 1.0 : 2.0;

== right: a NaN is found by being neither below nor above
bool is_nan(float y) { return !(y <= 0.0 || 0.0 <= y); }
---
float y = x / x;
result[i] = is_nan(y) ? 1.0 : 2.0;

== right: a NaN is turned away by a negated comparison
float big = exp(200.0 * x), share = big / (big + 1.0);
if (!(share >= 0.0 && abs(share) <= 1.0)) result[i] = 1.0;

== right: a NaN is turned away with the infinities
float big = exp(200.0 * x), share = big / (big + 1.0);
result[i] = abs(share) < 1e30 ? 1.0 : 2.0;

== right: a ray along a face of a box
vec3 start = vec3(n % 3u, 0.5, -2.0), slope = 1.0 / vec3(0.0 * x, x, 1.0);
vec3 low = (0.0 - start) * slope, high = (1.0 - start) * slope, near = min(low, high), far = max(low, high);
if (max(near[0], max(near[1], near[2])) <= min(far[0], min(far[1], far[2]))) result[i] = 1.0;

== undefined: a sampler that differs within a work group
uniform sampler2D pictures[2];
---
result[i] = texelFetch(pictures[«lane|gl_WorkGroupID[0]» % 2u], at, 0).r; // <-

== undefined: a sampler that is passed to a function
uniform sampler2D pictures[2];
float first(sampler2D s) { return texelFetch(s, ivec2(0), 0).r; }
---
for (uint k = 0u; k < 2u; k++) result[i] += first(pictures[«(k + n) % 2u|k»]); // <-

== undefined: a block that differs within a work group
layout(std430, binding = 2) buffer Outputs { float made[]; } outputs[2];
---
outputs[«lane|gl_WorkGroupID[0]» / 2u % 2u].made[i] = x; // <-

== undefined: an image that differs within a work group
layout(r32f, binding = 0) uniform image2D images[2];
---
result[i] = imageLoad(images[«n|gl_WorkGroupID[0]» % 2u], at).r; // <-

== undefined: a counter that differs within a work group
layout(binding = 0, offset = 4) uniform atomic_uint counters[2];
---
atomicCounterIncrement(counters[«lane|gl_WorkGroupID[0]» % 2u]); // <-

== right: each takes its sampler in its own turn of a loop
uniform sampler2D pictures[3];
---
for (uint again = 0u; again < n % 4u; again++)
    for (uint k = 0u; k < 3u; k++) {
        if (k != (n + again) % 3u) continue;
        result[i] += texelFetch(pictures[(n + again) % 3u], at, 0).r;
        break;
    }

== right: each call of a function has its own sampler
uniform sampler2D pictures[2];
float read(uint k) { return texelFetch(pictures[k], at, 0).r; }
---
uint which = n % 2u;
if (which == 0u) result[i] = read(which); else result[i] = 2.0 * read(which);

== not_finite: opposite comparisons that are no test for NaN
float big = exp(«200.0|2.0» * x), gap = big - 2.0 * big; // <-
if (gap < x && n > 50u || gap > x && n < 50u) result[i] = 1.0; // <-

== right: a NaN is found by being neither below, above nor equal
vec2 v = vec2(1.0, x / x);
result[i] = v[1] < 0.0 || 0.0 < v[1] || v[1] == 0.0 ? 1.0 : 2.0;

== not_finite: a NaN from a division by zero ends a loop
float far = x * (1.0 / (x «* 0.0|+ 2.0»)), t = far - 2.0 * far; // <-
for (; t < 5.0; t += 1.0) tally[i]++; // <-

== not_finite: a NaN decides a branch, and another value is tested for NaN
float big = exp(«200.0|2.0» * x), gap = big - 2.0 * big; // <-
if (gap < -1.0) result[i] = 1.0; // <-
if (isnan(float(n) / 3.0)) result[i] = 2.0;

== right: a NaN is tested for after a value that comes of it is compared
bool is_nan(float y) { return y != y; }
---
float big = exp(200.0 * x), gap = big - 2.0 * big, size = abs(gap);
if (size > 1.0) result[i] = 1.0;
if (is_nan(gap)) result[i] = 2.0;

== right: a NaN is compared before a value that comes of it is tested for
float big = exp(200.0 * x), gap = big - 2.0 * big, sum = gap;
if (abs(gap) > 1.0) sum += 1.0;
result[i] = isnan(sum) || isinf(sum) ? 0.0 : 1.0;

== right: a NaN in memory is compared, and tested for
float big = exp(200.0 * x), gap = big - 2.0 * big;
tile[lane] = gap;
result[i] = tile[lane] > 1.0 || isnan(tile[lane]) ? 1.0 : 2.0;
