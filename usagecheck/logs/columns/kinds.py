"""The SQL that tells an export's kinds of event apart, and takes the view from those that have one."""

from pathlib import PurePath

from usagecheck.logs.columns.exports import Export
from usagecheck.logs.columns.fields import FieldFinder
from usagecheck.logs.files import LogFile
from usagecheck.logs.formats.database import literal

_OTHERS = "*"


def kind_columns(
    fields: FieldFinder, export: Export, view: str | None, file: LogFile
) -> tuple[dict[str, str], str]:
    """Text columns by their roles, and whether a row's kind is a view. `view` is a column that names them all."""

    def sql(name: str | None) -> str:
        return f"({(name and fields.sql(name, exact=True)) or 'NULL'})::VARCHAR"

    written = _kind(sql(export.kind), export, file)
    kind = f"lower(replace({written}, chr(160), ' '))"
    texts = {"name": f"coalesce({sql(export.name)}, {written})"}
    cases = {key.lower(): sql(name) for key, name in export.views.items() if key != _OTHERS}
    is_view = f"{kind} IN ({', '.join(map(literal, cases or ['']))})"
    if _OTHERS in export.views:
        is_view = f"{kind} NOT IN ({', '.join(map(literal, ['', *export.automatic]))})"
    if view:
        if fields.known(view) in f"{export.kind}|{export.name}".split("|"):  # then every kind is wanted
            return texts, "false"
        return texts, f"{is_view} OR {kind} = ''"
    unnamed = f"coalesce({', '.join([*cases.values(), 'NULL'])})"  # a table of views has no column of kinds
    whens = " ".join(f"WHEN {literal(key)} THEN {text}" for key, text in (cases | {"": unnamed}).items())
    found = f"(CASE {kind} {whens} ELSE {written} || ' ' || {sql(export.views.get(_OTHERS))} END)::VARCHAR"
    if export.address:
        rest = f"coalesce(regexp_extract({sql(export.address)}, '[?#].*'), '')"
        found = f"list_transform([{found}], lambda v: if(regexp_full_match(v, '/[^?#]*'), v || {rest}, v))[1]"
    if export.stand_in:
        texts["stand_in"] = sql(export.stand_in)
    return texts | {"view": found}, f"{is_view} OR if({kind} = '', {unnamed} IS NOT NULL, false)"


def _kind(column: str, export: Export, file: LogFile) -> str:
    """A warehouse may keep a table for each kind, which is saved as a file or a folder with its name."""
    path = PurePath(file.member or file.path or file.name)
    names = (path.name.casefold(), path.parent.name.casefold())
    # A column called `type` is then a mere property.
    if kind := export.tables.get(names[0].partition(".")[0]):
        return literal(kind)
    kind = next((kind for name in names for word, kind in export.tables.items() if word in name), "")
    return f"coalesce(trim({column}), {literal(kind)})"
