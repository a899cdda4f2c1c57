"""The comparison as an SVG: a panel for each collective, with ratios by size on a log scale."""

from math import log2

from results import Results, size_name

PANEL, LEFT, TOP, HEIGHT = 160, 44, 56, 220
LOW, HIGH = -1, 3  # Powers of two.
COLOURS = ("#0072b2", "#009e73", "#d55e00")


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def level(ratio: float) -> float:
    return TOP + HEIGHT * (HIGH - min(max(log2(ratio), LOW), HIGH)) / (HIGH - LOW)


def chart(two: Results, six: Results) -> str:
    series = [
        ("2 ranks", two, "gcoll"),
        ("2 ranks, gcoll_alloc", two, "alloc"),
        ("6 ranks on 2 cores", six, "gcoll"),
    ]
    collectives = list(dict.fromkeys(name for name, size in two.cells if size))
    sizes = sorted({size for _, size in two.cells if size})
    width = LEFT + PANEL * len(collectives)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {TOP + HEIGHT + 28}" '
        'font-family="sans-serif" font-size="11"><rect width="100%" height="100%" fill="#fff"/>',
        text(LEFT, 18, "The best peer's time over gcoll's, by bytes for each rank", "start"),
    ]
    for power in range(LOW, HIGH + 1):
        y, stroke = level(2**power), "#ddd" if power else "#222"
        parts.append(f'<path d="M{LEFT} {y:.0f}H{width}" stroke="{stroke}"/>')
        parts.append(text(LEFT - 6, y + 4, f"{2**power:g}", "end"))
    for i, (name, _, _) in enumerate(series):
        parts.append(text(width - 130 * (len(series) - i), 18, f"● {name}", "start", COLOURS[i]))
    for panel, collective in enumerate(collectives):
        step = PANEL / (len(sizes) + 1)
        places = {size: LEFT + panel * PANEL + step * (i + 1) for i, size in enumerate(sizes)}
        parts.append(text(LEFT + (panel + 0.5) * PANEL, TOP - 12, collective))
        for size, x in places.items():
            label = size_name(size).replace(" ", "").removesuffix("B").removesuffix("i")
            parts.append(f'<g font-size="8">{text(x, TOP + HEIGHT + 16, label)}</g>')
        for colour, (_, results, under) in zip(COLOURS, series):
            cells = [(collective, size) for size in sizes if (collective, size) in results.cells]
            points = [(places[c[1]], level(results.best(c, under)[0])) for c in cells]
            path = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
            parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}"/>')
            parts += [
                f'<circle cx="{x:.0f}" cy="{y:.0f}" r="2.5" fill="{colour}"/>' for x, y in points
            ]
    return "\n".join([*parts, "</svg>\n"])
