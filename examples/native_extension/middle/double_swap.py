import mo


@mo.rule("example::SwapHalves")
def drop_double_swap(node: mo.Node, new: mo.Builder) -> mo.Tensor | None:
    """Swapping twice changes nothing."""
    inner = node.input(0).made_by("example::SwapHalves")
    return inner.input(0) if inner else None
