"""Answers as students might write them. Each is the code for an exercise's gap, or a tuple for its gaps."""

FOUR_RULES = """
vec3 a = apart * separation + along * alignment;
vec3 to_goal = goal - position, to_middle = centre * (1.0 / float(count)) - position;
if (length(to_goal) > 0.0) a += to_goal / length(to_goal) * seeking;
if (length(to_middle) > 0.0) a += cohesion * to_middle / length(to_middle);
vec3 acceleration = a;
vec3 wanted = acceleration * dt + velocity;
float speed = length(wanted);
wanted = speed > max_speed ? wanted * (max_speed / speed) : wanted;
"""
PLAIN_FLOCK = f"""
uint i = gl_GlobalInvocationID.x;
if (i >= count) return;
vec3 position = current[i].position, velocity = current[i].velocity;
vec3 apart = vec3(0), along = vec3(0), centre = vec3(0);
for (int j = 0; j < count; ++j) {{
    vec3 d = position - current[j].position;
    if (dot(d, d) < close_squared) apart += d;
    along += (current[j].velocity - velocity) / (dot(d, d) + SOFTENING);
    centre += current[j].position;
}}
{FOUR_RULES}
next[i].position = position + velocity * dt;
next[i].velocity = velocity + AGILITY * (wanted - velocity);
next[i].acceleration = acceleration;
"""
ATTRIBUTES = """
for location, name, floats in (1, "size", 1), (0, "position", 2):
    GL.glVertexAttribDivisor(location, 1)
    GL.glVertexAttribPointer(location, floats, GL.GL_FLOAT, False, 36, offset_of(DROP, name))
    GL.glEnableVertexAttribArray(location)
"""
UPLOAD = """
for name in "colour", "position":
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.buffers[name])
    GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, getattr(self.system.living, name))
"""
AGEING = "float left = p.time.x - dt;\nif (left < 0) return;\np.time.xz = vec2(left, 1 - left / p.time.y);"
DISPATCH = """
old, new = self.current, self.next
GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 1, new)
GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, old)
GL.glDispatchCompute(self.count // 256 + 1, 1, 1)
self.current, self.next = new, old
GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
"""
HEADING = """
vec3 z = unit_or(velocity, vec3(0, 0, 1));
vec3 x = unit_or(cross(vec3(0, 1, 0), z), vec3(1, 0, 0));
return mat4(vec4(x * scale, 0), vec4(cross(z, x) * scale, 0), vec4(z * scale, 0), vec4(position, 1));
"""
TILE = """
barrier();
if (first + lane <= last) {
    positions[lane] = current[first + lane].position;
    velocities[lane] = current[first + lane].velocity;
}
memoryBarrierShared();
barrier();
"""
SLOW_SCAN = """
sums[lane] = own;
barrier();
uint sum = 0u;
for (uint k = 0u; k <= lane; k++) sum += sums[k];
"""
SCAN = """
sums[lane] = own;
for (uint round = 0u; round < 8u; round++) {
    barrier();
    uint more = 0u;
    if (lane >= (1u << round)) more = sums[lane - (1u << round)];
    barrier();
    sums[lane] += more;
}
uint sum = sums[lane];
"""
HOOKE = """
vec3 d = texelFetch(positions, links[k]).xyz - position;
if (d != vec3(0)) force += stiffness * (length(d) - rest_length) * normalize(d);
"""
MOVE = """
vec3 a = vec3(0);
if (!is_fixed) a = force * (1.0 / mass);
vec3 move = (velocity + a * dt / 2.0) * dt;
out_position_mass = position_mass + vec4(max(min(move, MAX_MOVE), -MAX_MOVE), 0);
out_velocity = vec4(dt * a + velocity, 0);
"""
SPRING_PASS = f"""
vec3 position = position_mass.xyz, force = vec3(0);
float mass = position_mass.w;
for (int k = 3; k >= 0; k--) {{
    if (links[k] == NO_LINK) continue;
    {HOOKE}
}}
force += gravity * mass;
force -= velocity * damping;
bool is_fixed = links == ivec4(NO_LINK);
{MOVE}
"""
CAPTURE = """
GL.glEnable(GL.GL_RASTERIZER_DISCARD)
for output, buffer in enumerate(BUFFERS):
    GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, output, buffer)
GL.glBeginTransformFeedback(GL.GL_POINTS)
GL.glDrawArrays(GL.GL_POINTS, 0, self.count)
GL.glEndTransformFeedback()
for output in range(len(BUFFERS)):
    GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, output, 0)
GL.glDisable(GL.GL_RASTERIZER_DISCARD)
"""
CAPTURE_STEP = f"BUFFERS = self.next.positions, self.next.velocities{CAPTURE}"
SWAP = "self.next, self.current = self.current, self.next"
CAPTURE_SKIN = (
    f"BUFFERS = [destination]\nGL.glBindVertexArray(self.vao)\nGL.glUseProgram(self.program){CAPTURE}"
)
DAMPED = """
if (dot(way, way) == 0.0) return vec3(0);
vec3 n = normalize(way);
return n * stiffness * (length(way) - rest) + n * dot(n, parting) * damper;
"""
PROJECT = """
vec3 pull = unit(way) * (length(way) - constraint.span) / (softness + yielding);
masses[constraint.ends.y].move = b.move - pull * b.inverse_mass;
masses[constraint.ends.x].move = a.move + pull * a.inverse_mass;
"""
BLEND = """
mat4 blend = mat4(0);
skinned_position = vec3(0);
for (uint k = influence_range.x; influence_range.y > k; ++k) {
    mat4 m = joint(int(texelFetch(influence_joints, int(k)).x));
    float w = texelFetch(influence_weights, int(k)).x;
    blend = blend + m * w;
    skinned_position += w * vec3(m * vec4(position, 1));
}
"""
COFACTORS = """
vec3 turned = normal.x * cross(blend[1], blend[2]) + normal.y * cross(blend[2], blend[0])
            + normal.z * cross(blend[0], blend[1]);
turned *= determinant(blend) < 0.0 ? -1.0 : 1.0;
"""
DUAL = (
    "float side = dot(strongest, joint.real) >= 0.0 ? 1.0 : -1.0;\n"
    "r += joint.real * side * weight;\nd += joint.dual * side * weight;"
)
MORPH = """
for (uint k = rest.morph_range.x; k < rest.morph_range.y; k++) {
    Morph m = morphs[k];
    rest.position = m.position * weights[m.target + target_count * member] + rest.position;
    rest.normal = m.normal * weights[m.target + target_count * member] + rest.normal;
}
"""
SUMS = """
vec3 d = position - positions[j];
centre = centre + positions[j];
along -= (velocity - velocities[j]) * (1.0 / (SOFTENING + d.x * d.x + d.y * d.y + d.z * d.z));
apart += dot(d, d) >= close_squared ? vec3(0) : d;
"""

RIGHT = {
    "place-instance": [
        "gl_Position = u_pm * (a_pos + vec4(corner() * a_size, 0, 0));",
        "mat4 model = mat4(a_size, 0, 0, 0, 0, a_size, 0, 0, 0, 0, 1, 0, a_pos.x, a_pos.y, 0, 1);\n"
        "gl_Position = u_pm * model * vec4(corner(), 0, 1);",
    ],
    "square-corners": [("", "return vec2(gl_VertexID & 1, gl_VertexID >> 1) - 0.5;")],
    "instance-attributes": [ATTRIBUTES],
    "instanced-draw": [
        'GL.glUniformMatrix4fv(self.at["u_pm"], 1, False, projection.T.copy())\n'
        "GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, self.count)"
    ],
    "point-size": [
        "gl_Position = matProjection * matModelview * vVertex;\n"
        "gl_PointSize = 2 / sqrt(distance(vec3(matModelview * vVertex), vec3(0)) / 10);",
        "vec4 e = matModelview * vVertex;\ngl_Position = matProjection * e;\n"
        "gl_PointSize = 2.0 * pow(0.1 * length(e.xyz), -0.5);",
    ],
    "point-sprite": [
        "vec4 t = texture(tex, gl_PointCoord.st);\nfragment = vec4(t.rgb * colour.rgb, t.a * colour.a);"
    ],
    "additive-blending": [
        "GL.glBlendEquation(GL.GL_FUNC_ADD)\nGL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE)\n"
        "GL.glEnable(GL.GL_BLEND)"
    ],
    "upload-living": [UPLOAD],
    "move-particle": [
        "vec3 v = p.velocity + acceleration * dt;\n"
        "p.position = fma(v, vec3(dt), p.position);\np.velocity = v;",
        "p.position += p.velocity * dt + acceleration * dt * dt;\np.velocity += acceleration * dt;",
    ],
    "keep-survivors": [(AGEING, "uint slot = atomicAdd(alive, 1);\nnext[slot] = p;")],
    "flock-sums": [SUMS, SUMS.replace("d.x * d.x + d.y * d.y + d.z * d.z", "length(d) * length(d)")],
    "steering": [FOUR_RULES],
    "dispatch": [DISPATCH],
    "flock-pass": [PLAIN_FLOCK],
    "boid-heading": [HEADING],
    "share-tiles": [(TILE, "")],
    "count-cells": [
        "uint c = uint(number_of(cell_of(flock[i].position)));\n"
        "places[i].y = atomicAdd(counts[c], 1);\nplaces[i].x = c;"
    ],
    "prefix-sum": [SLOW_SCAN, SCAN],
    "scatter": ["uvec2 p = places[i];\norder[p.y + starts[p.x]] = i;\nsorted[p.y + starts[p.x]] = flock[i];"],
    "spring-force": [
        HOOKE,
        HOOKE.replace("(length(d) - rest_length) * normalize(d)", "(d - rest_length * normalize(d))"),
        HOOKE.replace("(length(d) - rest_length) * normalize(d)", "(1.0 - rest_length / length(d)) * d"),
        HOOKE.replace("normalize(d)", "d / length(d)"),
    ],
    "move-mass": [
        MOVE,
        MOVE.replace("(velocity + a * dt / 2.0) * dt", "velocity * dt + a * pow(dt, 2.0) / 2"),
    ],
    "capture-step": [(CAPTURE_STEP, SWAP)],
    "spring-pass": [SPRING_PASS],
    "damped-spring": [DAMPED],
    "distance-constraint": [PROJECT],
    "blend-joints": [BLEND],
    "skin-normal": [COFACTORS],
    "capture-skin": [CAPTURE_SKIN],
    "turn-by-quaternion": [
        "vec3 t = 2.0 * cross(r.xyz, v);\nreturn v + r.w * t + cross(r.xyz, t);",
        "vec3 u = r.xyz;\n"
        "return 2.0 * dot(u, v) * u + (r.w * r.w - dot(u, u)) * v + 2.0 * r.w * cross(u, v);",
    ],
    "dual-quaternions": [(DUAL, "float scale = inversesqrt(dot(r, r));\nr *= scale;\nd *= scale;")],
    "morph-targets": [MORPH],
}

# By a name for the mistake: the exercise, the answer, and words that the feedback must have.
WRONG = {
    "centre scaled too": (
        "place-instance",
        "gl_Position = u_pm * vec4((a_pos.xy + corner()) * a_size, 0, 1);",
        ["pixels of the picture are wrong", "20 |     gl_Position = u_pm", "but the solution ends with"],
    ),
    "corners in a ring": (
        "square-corners",
        (
            "const vec2 T[] = vec2[](vec2(0, 0), vec2(1, 0), vec2(1, 1), vec2(0, 1));",
            "return T[gl_VertexID] - 0.5;",
        ),
        ["pixels of the picture are wrong"],
    ),
    "no divisor": ("instance-attributes", ATTRIBUTES.replace("location, 1)", "location, 0)"), ["pixels"]),
    "the last drop left out": (
        "instanced-draw",
        RIGHT["instanced-draw"][0].replace("self.count", "self.count - 1"),
        ["pixels"],
    ),
    "w in the distance": (
        "point-size",
        "vec4 e = matModelview * vVertex;\ngl_Position = matProjection * e;\n"
        "gl_PointSize = 2.0 / sqrt(0.1 * length(e));",
        ["gl_PointSize = ", "but the solution ends with"],
    ),
    "no tint": (
        "point-sprite",
        "fragment = texture(tex, gl_PointCoord);",
        ["for that pixel", "solution ends"],
    ),
    "no alpha": ("additive-blending", RIGHT["additive-blending"][0].replace("SRC_ALPHA", "ONE"), ["pixels"]),
    "no colours": ("upload-living", UPLOAD.replace('"colour", "position"', '["position"]'), ["colour"]),
    "the old velocity": (
        "move-particle",
        "p.position += p.velocity * dt;\np.velocity += acceleration * dt;",
        ["particle", "the wrong `position`"],
    ),
    "no atomic": (
        "keep-survivors",
        (AGEING, "next[alive++] = p;"),
        ["nothing says which goes first", "next[alive++] = p;"],
    ),
    "no deaths": (
        "keep-survivors",
        (AGEING.replace("if (left < 0) return;", ""), "next[atomicAdd(alive, 1u)] = p;"),
        ["the particle count is"],
    ),
    "itself left out": ("flock-sums", f"if (first + j == i) continue;{SUMS}", ["boid", "`acceleration`"]),
    "no speed limit": (
        "steering",
        FOUR_RULES.replace("speed > max_speed", "false"),
        ["the wrong `velocity`", "wanted = (", "but the solution ends with"],
    ),
    "normalize of zero": ("steering", FOUR_RULES.replace("if (length(to_goal) > 0.0)", ""), ['scene "ties"']),
    "no test for the centre": (
        "steering",
        FOUR_RULES.replace("if (length(to_middle) > 0.0)", ""),
        ['scene "centred"', "test for zero"],
    ),
    "no test for standing still": (
        "steering",
        FOUR_RULES.replace(
            "speed > max_speed ? wanted * (max_speed / speed) : wanted",
            "wanted / speed * min(speed, max_speed)",
        ),
        ['scene "centred"'],
    ),
    "a sum forgotten": (
        "flock-sums",
        SUMS.replace("centre = centre + positions[j];", ""),
        ["never set", "centre = ("],
    ),
    "half a swap": (
        "dispatch",
        DISPATCH.replace("self.current, self.next = new, old", "self.current = new"),
        ["two different buffers"],
    ),
    "a group for each boid": (
        "dispatch",
        DISPATCH.replace("self.count // 256 + 1", "self.count"),
        ["5 work groups or vertices, where 1 will do"],
    ),
    "a draw for each drop": (
        "instanced-draw",
        RIGHT["instanced-draw"][0].replace("GL.glDraw", "for _ in range(self.count):\n    GL.glDraw"),
        ["65 draws and dispatches, where 1 will do"],
    ),
    "no projection": (
        "instanced-draw",
        RIGHT["instanced-draw"][0].splitlines()[1],
        ["all of one colour"],
    ),
    "no barrier": ("dispatch", DISPATCH.replace("GL.glMemoryBarrier", ""), ["missing barrier"]),
    "bound only by the draw": (
        "dispatch",
        DISPATCH.replace("GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 0, old)", ""),
        ["After step 2", "There is no picture"],
    ),
    "one group": (
        "dispatch",
        DISPATCH.replace("self.count // 256 + 1", "1"),
        ['scene "crowd"', "has not changed"],
    ),
    "no bounds test": (
        "flock-pass",
        PLAIN_FLOCK.replace("if (i >= count) return;", ""),
        ["There is no picture"],
    ),
    "mirrored": ("boid-heading", HEADING.replace("x * scale", "-x * scale"), ["the wrong `model`"]),
    "refilled too soon": (
        "share-tiles",
        (TILE.replace("barrier();", "", 1), ""),
        ['scene "crowd"', "put a barrier()"],
    ),
    "ranks from one": (
        "count-cells",
        RIGHT["count-cells"][0].replace("counts[c], 1)", "counts[c], 1) + 1u"),
        ["the wrong `order`"],
    ),
    "its own left out": ("prefix-sum", SLOW_SCAN.replace("<=", "<"), ["cell", "the wrong `start`", "sum = "]),
    "a round too few": ("prefix-sum", SCAN.replace("8u", "7u"), ["the wrong `start`"]),
    "no end": ("prefix-sum", SLOW_SCAN.replace("k++", "k *= 2u"), ["There is no picture"]),
    "no rank": ("scatter", RIGHT["scatter"][0].replace("p.y + ", ""), ["which goes first"]),
    "a push for a pull": (
        "spring-force",
        HOOKE.replace("force +=", "force -="),
        ["mass", "force = (", "solution ends"],
    ),
    "no test for zero": ("spring-force", HOOKE.replace("if (d != vec3(0))", ""), ['scene "extremes"']),
    "no dt": ("move-mass", MOVE.replace("dt * a + velocity", "a + velocity"), ["times as much as it should"]),
    "no clamp": (
        "move-mass",
        MOVE.replace("max(min(move, MAX_MOVE), -MAX_MOVE)", "move"),
        ['scene "extremes"'],
    ),
    "no end of capture": (
        "capture-step",
        (CAPTURE_STEP.replace("GL.glEndTransformFeedback()", ""), SWAP),
        ["glBindBufferBase failed"],
    ),
    "no discard": (
        "capture-step",
        (CAPTURE_STEP.replace("GL.glEnable(GL.GL_RASTERIZER_DISCARD)", ""), SWAP),
        ["GL_RASTERIZER_DISCARD"],
    ),
    "no swap": ("capture-step", (CAPTURE_STEP, ""), ["has not changed"]),
    "the whole pool": (
        "upload-living",
        UPLOAD.replace("0, getattr", "0, 16 * self.system.capacity, getattr"),
        ["bytes, where"],
    ),
    "no bind": ("upload-living", UPLOAD.replace("GL.glBindBuffer", ""), ["Further on, it stops"]),
    "a wrong age": (
        "keep-survivors",
        ("p.time.x -= dt;\np.time.z = p.time.x * p.time.w;", "next[atomicAdd(alive, 1u)] = p;"),
        ["p.time.z = ", "but the solution ends with"],
    ),
    "upright springs left out": (
        "spring-force",
        HOOKE.replace("d != vec3(0)", "d.x != 0.0"),
        ['scene "curtain"'],
    ),
    "a constraint of no length": (
        "distance-constraint",
        PROJECT.replace("unit(", "normalize("),
        ['scene "all in one place"'],
    ),
    "the determinant's sign": (
        "skin-normal",
        COFACTORS.replace("determinant(blend) < 0.0 ? -1.0 : 1.0", "sign(determinant(blend))"),
        ['scene "squashed flat"'],
    ),
    "the dot product's sign": (
        "dual-quaternions",
        (
            DUAL.replace(
                "dot(strongest, joint.real) >= 0.0 ? 1.0 : -1.0", "sign(dot(strongest, joint.real))"
            ),
            "d /= length(r);\nr /= length(r);",
        ),
        ['scene "half a turn"'],
    ),
    "nearly": (
        "turn-by-quaternion",
        RIGHT["turn-by-quaternion"][0].replace("2.0", "2.0002"),
        ["That is near"],
    ),
    "the whole pool, anew": (
        "upload-living",
        UPLOAD.replace("BufferSubData(GL.GL_ARRAY_BUFFER, 0,", "BufferData(GL.GL_ARRAY_BUFFER,").replace(
            "living, name)", "pool, name), GL.GL_STREAM_DRAW"
        ),
        ["bytes, where"],
    ),
    "two groups, always": (
        "dispatch",
        DISPATCH.replace("self.count // 256 + 1", "2"),
        ['scene "three groups"'],
    ),
    "nothing fixed": ("spring-pass", SPRING_PASS.replace("links == ivec4(NO_LINK)", "false"), ["mass"]),
    "a swing damped": ("damped-spring", DAMPED.replace("n * dot(n, parting)", "parting"), ["mass"]),
    "equal shares": ("distance-constraint", PROJECT.replace("b.inverse_mass", "0.5"), ["the wrong `move`"]),
    "from the identity": (
        "blend-joints",
        BLEND.replace("mat4(0)", "mat4(1)"),
        ["vertex", "the wrong `normal`"],
    ),
    "the short cut": ("skin-normal", "vec3 turned = blend * normal;", ["the wrong `normal`", "turned = ("]),
    "left off": ("capture-skin", CAPTURE_SKIN.replace("GL.glDisable", ""), ["not even been cleared"]),
    "turned backwards": (
        "turn-by-quaternion",
        RIGHT["turn-by-quaternion"][0].replace("+ r.w", "- r.w"),
        ["vertex"],
    ),
    "r divided first": (
        "dual-quaternions",
        (DUAL, "r /= length(r);\nd /= length(r);"),
        ["d = (", "solution ends"],
    ),
    "one member's weights": ("morph-targets", MORPH.replace(" + target_count * member", ""), ["vertex"]),
}
