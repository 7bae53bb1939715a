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
        faults = []
        for module in sorted(each for each in graph.modules if is_within(each, "heatline")):
            for imported in sorted(graph.find_modules_directly_imported_by(module)):
                parts = [part for package, part in granted if package == f"{imported}:"]
                is_free = imported.startswith("heatline.") or imported in sys.stdlib_module_names
                if not (is_free or any(is_within(module, f"heatline.{part}") for part in parts)):
                    faults.append(f"{module} -> {imported}")
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def render_broken_contract(self, check):
        for fault in check.metadata["faults"]:
            output.print_error(fault, bold=False)
