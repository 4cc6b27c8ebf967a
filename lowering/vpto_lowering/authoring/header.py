"""The comment lines above a kernel's IR, which identify the kernel and the instance."""

from vpto_frontend.analysis import SemanticKernel


def header(kernel: SemanticKernel) -> str:
    definition, instance = kernel.definition, kernel.instance
    lines = [
        f"target = {definition.target}",
        f"op = {instance.op}",
        f"dtypes = {instance.dtypes}",
        f"verify = {definition.verify}",
        f"advanced = {definition.advanced}",
    ]
    for name, tile in sorted(instance.tiles.items()):
        valid = "" if tile.valid_shape is None else f" valid_shape={str(tile.valid_shape).replace('None', '?')}"
        lines.append(
            f"specialize {name} shape={tile.shape} memory_space={tile.memory_space.value} config={tile.config}{valid}"
        )
    return "".join(f"// tilelang.{_escape_unprintable(line)}\n" for line in lines)


def _escape_unprintable(text: str) -> str:
    return text if text.isprintable() else "".join(it if it.isprintable() else repr(it)[1:-1] for it in text)
