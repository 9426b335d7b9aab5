"""A contract for import-linter: no module imports itself, by any way round."""

from graphlib import CycleError, TopologicalSorter

from grimp import ImportGraph
from importlinter import Contract, ContractCheck, output


class NoCircles(Contract):
    def check(self, graph: ImportGraph, verbose: bool, **kwargs: object) -> ContractCheck:
        try:
            TopologicalSorter(
                {it: graph.find_modules_directly_imported_by(it) for it in graph.modules}
            ).prepare()
        except CycleError as error:
            return ContractCheck(kept=False, metadata={"circle": error.args[1]})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check: ContractCheck) -> None:
        output.print_error(" <- ".join(check.metadata["circle"]))
