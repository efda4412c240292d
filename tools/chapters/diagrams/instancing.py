"""The diagrams of docs/instancing.md. Here y runs down, as it does on the page."""

from glports.tools.chapters.diagrams.svg import Diagram
from glports.tools.chapters.worked import corner_table, figure

TRIANGLES = ((0, "blue"), (1, "orange"))  # the first vertex of each in the strip, and its colour


def strip() -> Diagram:
    svg = Diagram(
        330, "A square as a triangle strip", "Corners 0, 1, 2 make one triangle, and 1, 2, 3 the other."
    )
    origin, table = 215 + 150j, corner_table()
    corners = [origin + 200 * complex(*each) for each in table]
    for way, name in ((165, "x"), (145j, "y")):
        svg.line([origin - 0.85 * way, origin], "grey faint")
        svg.arrow([origin, origin + way], "grey")
        svg.text(origin + way * 1.08, name, "grey")
    for first, colour in TRIANGLES:
        svg.line(corners[first : first + 3], f"{colour} tint", closed=True)
        name = ("first", "second")[first]
        svg.text((origin + corners[3 * first]) / 2, f"{name}\ntriangle", colour)
        left, side = complex(478 + 52 * first, 178 - 56 * first), (1j, -1j)[first]
        svg.bracket(left, left + 148, f"{name} triangle", colour, side)
    svg.circle(origin, 3)
    svg.text(origin + 24 - 12j, "(0, 0)")
    for n, (at, (x, y)) in enumerate(zip(corners, table, strict=True)):
        svg.circle(at, 13, "hollow")
        svg.text(at, n, "bold")
        svg.text(at + complex(104 * x, 40 * y), figure((x, y)))
        svg.box(500 + 52 * n + 150j, 44 + 32j, n)
    svg.text(578 + 66j, "The strip, by `gl_VertexID`")
    svg.text(578 + 236j, "They share corners 1 and 2.", "grey")
    return svg


def divisor() -> Diagram:
    svg = Diagram(
        450,
        "Eight runs of the vertex shader",
        "One pointer moves down the corners with each vertex. The other moves down the records with each "
        "instance. Two squares appear, corner by corner.",
    )
    drops, table = [((100, 50), 10), ((200, 80), 20)], corner_table()
    runs = [(instance, vertex) for instance in range(len(drops)) for vertex in range(len(table))]
    frames, seconds = [len(runs) - 1] * 2 + [*range(len(runs) - 1)], 13.5
    records = [f"`a_pos` {figure(position)}, `a_size` {size}" for position, size in drops]
    for x, width, title, rows, pointer, colour, column in (
        (
            215,
            170,
            "The table of corners\nmoves on with each vertex",
            map(figure, table),
            "vertex",
            "blue",
            1,
        ),
        (
            570,
            240,
            "The buffer of records, with divisor 1,\nmoves on with each instance",
            records,
            "instance",
            "green",
            0,
        ),
    ):
        svg.text(x + 34j, title, colour)
        for n, row in enumerate(rows):
            svg.box(complex(x, 78 + 30 * n), width + 26j, row)
            svg.text(complex(x - width / 2 - 12, 78 + 30 * n), n, "grey")
        mark = svg.group(colour).animate("translate", [30j * runs[n][column] for n in frames], seconds, False)
        mark.box(x + 78j, width + 26j, "", "tint thick")
        mark.arrow([x - width / 2 - 46 + 78j, x - width / 2 - 22 + 78j], "thick")
        mark.text(x - width / 2 - 52 + 78j, pointer, "end")

    def lands(instance: int, vertex: int) -> tuple[complex, str]:
        position, size = drops[instance]
        x, y = position + size * table[vertex]
        return 3.6 * complex(x, y) - 195 + 92j, figure((x, y))

    svg.box(360 + 334j, 680 + 204j, "", "grey faint")
    svg.text(32 + 420j, "The screen, enlarged", "grey start")
    for n, (instance, vertex) in enumerate(runs):
        (at, place), (position, size), (x, y) = lands(instance, vertex), drops[instance], table[vertex]
        drawn = svg.during([frame >= n for frame in frames], seconds)
        if vertex >= 2:
            triangle = [lands(instance, k)[0] for k in range(vertex - 2, vertex + 1)]
            drawn.line(triangle, "grey tint", closed=True)
        drawn.circle(at, 3.5)
        drawn.text(at + 24 * x, f"{vertex}: {place}", "start" if x > 0 else "end")
        now = svg.during([frame == n for frame in frames], seconds)
        now.circle(at, 8, "orange thick")
        now.text(
            360 + 210j,
            f"Run {n + 1} of {len(runs)}: {figure(position)} + {size} × {figure((x, y))} = {place}",
            "bold",
        )
    return svg


DIAGRAMS = strip, divisor
