"""Office's equations on one line, with the brackets that keep their meaning."""

from .package import Element, local

MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"

_FORMS = {
    "num": "({})",
    "den": "/({})",
    "sup": "^({})",
    "sub": "_({})",
    "lim": "_({})",
    "bar": "bar({})",
    "m": "[{}]",
}
_SEPARATORS = {"m": "; ", "mr": ", ", "eqArr": "; "}


def equation(element: Element) -> str:
    tag = local(element)
    if tag == "t":
        return element.text or ""
    parts = [equation(child) for child in element if not local(child).endswith("Pr")]

    def sign(name: str, default: str) -> str:
        given = element.find(f"{MATH}{tag}Pr/{MATH}{name}")
        return default if given is None else given.get(MATH + "val", "")

    if tag == "d":
        return sign("begChr", "(") + sign("sepChr", "|").join(parts) + sign("endChr", ")")
    if tag == "rad" and parts:
        return f"root({parts[0]}, {parts[1]})" if len(parts) > 1 and parts[0] else f"√({parts[-1]})"
    if tag == "nary" and parts:
        return f"{sign('chr', '∫')}{''.join(parts[:-1])}({parts[-1]})"
    if tag == "func" and len(parts) == 2:
        return parts[0] + (parts[1] if parts[1].startswith("(") else f"({parts[1]})")
    if tag == "f" and sign("type", "") == "noBar":
        return " choose ".join(part.removeprefix("/") for part in parts)
    text = _SEPARATORS.get(tag, "").join(parts)
    if tag == "del":
        return f"{{deleted: {text}}}"
    return text and _FORMS.get(tag, "{}").format(text) + (sign("chr", "\u0302") if tag == "acc" else "")
