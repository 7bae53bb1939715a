"""An import-linter contract that refuses every package but those that `pyproject.toml` grants."""

import sys

from importlinter import Contract, ContractCheck, fields, output


def is_within(module, package):
    return f"{module}.".startswith(f"{package}.")


class GrantedPackages(Contract):
    """Each of `grants` is "PACKAGE: PART PART…": the parts of Heatline that may import that package."""

    grants = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        granted = {(package, part) for grant in self.grants for package, *parts in [grant.split()] for part in parts}
        used, faults = set(), []
        for module in sorted(each for each in graph.modules if is_within(each, "heatline")):
            for imported in sorted(graph.find_modules_directly_imported_by(module)):
                if is_within(imported, "heatline") or imported in sys.stdlib_module_names:
                    continue
                fitting = {g for g in granted if g[0] == f"{imported}:" and is_within(module, f"heatline.{g[1]}")}
                used |= fitting
                faults += [] if fitting else [f"{module} -> {imported}"]
        faults += [f"a grant that nothing uses: {package} {part}" for package, part in sorted(granted - used)]
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def render_broken_contract(self, check):
        for fault in check.metadata["faults"]:
            output.print_error(fault, bold=False)
