"""The `%%evalspec` cell magic, which `%load_ext evalspec` registers."""
# mypy: allow-untyped-calls, allow-untyped-decorators

from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, cell_magic, magics_class, no_var_expand
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring
from IPython.display import display

from evalspec.embed.carried import Carried
from evalspec.embed.page import false_claims
from evalspec.errors import EvalspecError, SourceText
from evalspec.learners.estimators.own import is_estimator
from evalspec.report import Report
from evalspec.session import Session
from evalspec.syntax import parse_past_mistakes
from evalspec.syntax.nodes import Call, Data, Spec
from evalspec.tables import is_frame
from evalspec.vocabulary import words


@magics_class
class _EvalspecMagics(Magics):
    shell: InteractiveShell

    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        self._carried = Carried()
        self._cell_id: str | None = None
        shell.events.register("pre_run_cell", self._note_cell)

    def _note_cell(self, info: Any) -> None:
        self._cell_id = info.cell_id

    @magic_arguments(name="%evalspec")
    @argument("name", nargs="?", help="a variable to keep the report in")
    @argument("--seed", type=int, help="replaces the spec's own seed")
    @argument("--jobs", type=int, help="how many cores to use")
    @argument("--scheduler", help="the address of a Dask scheduler")
    @argument("--engine", default="auto", help="auto or statsmodels")
    @argument("--models", help="a variable that holds a dict of estimators by name")
    @argument("--carry", action="store_true", help="share declarations with other such cells")
    @argument("--forget", action="store_true", help="drop all that earlier cells have carried")
    @no_var_expand
    @cell_magic
    def evalspec(self, line: str, cell: str) -> None:
        """Run the cell as a spec. The notebook's DataFrames and estimators serve by name."""
        options = parse_argstring(self.evalspec, line)
        try:
            if options.name and not options.name.isidentifier():
                hint = "write the spec on the lines below `%%evalspec`"
                raise EvalspecError(f"`{options.name}` cannot name a variable", hint=hint)
            if options.forget:
                self._carried = Carried()
            spec = parse_past_mistakes(SourceText(cell, "<cell>", first_line=2))
            if options.carry:
                # A front end that gives its cells no ids leaves only the text to know one by.
                key = self._cell_id or cell
                report = self._run(self._carried.before(key, spec), options)
                self._carried.keep(key, spec, options.seed)
            else:
                report = self._run(spec, options)
        except EvalspecError as error:
            raise _without_traceback([error]) from None
        if options.name:
            self.shell.user_ns[options.name] = report
        display(report)
        if report.unmet:
            raise _without_traceback(false_claims(report))

    def _run(self, spec: Spec, options: Any) -> Report:
        # A variable that happens to share its name must not replace the file of `data NAME = …`.
        declared = {s.name.text for s in spec.statements if isinstance(s, Data) and s.name}
        frames = {
            name: value
            for name, value in self.shell.user_ns.items()
            # IPython keeps earlier outputs as `_`, `_3` and so on.
            if name[0] != "_" and name not in declared and is_frame(value)
        }
        with Session(
            frames,
            options.seed,
            options.jobs,
            options.scheduler,
            options.engine,
            models=self._models(spec, options.models),
        ) as session:
            return Report(session.run(spec))

    def _models(self, spec: Spec, variable: str | None) -> Any:
        variables = self.shell.user_ns
        if variable:
            if variable not in variables:
                hint = f'set it first: `{variable} = {{"mine": estimator}}`'
                raise EvalspecError(f"the notebook has no variable `{variable}`", hint=hint)
            return variables[variable]
        # A variable that happens to be called `lasso` must not replace the language's own.
        ours = {word for kind in ("functions", "terms", "procedures") for word in words()[kind]}
        roots = (root for each in spec.statements for root in (each, *each.clauses))
        called = {n.name.text for root in roots for n in root.walk() if isinstance(n, Call)} - ours
        return {name: variables[name] for name in called if is_estimator(variables.get(name))}


def _without_traceback(errors: list[EvalspecError]) -> EvalspecError:
    """The first error, which IPython will show as the messages of them all."""
    lines = [line for error in errors for line in str(error).splitlines()]
    vars(errors[0])["_render_traceback_"] = lambda: lines
    return errors[0]


def register(shell: InteractiveShell) -> None:
    shell.register_magics(_EvalspecMagics)
