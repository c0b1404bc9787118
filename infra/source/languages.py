"""The languages that the index understands. Adding one is a row here and a file in `queries/`."""

from pathlib import Path
from typing import NamedTuple

QUERIES = Path(__file__).with_name("queries")


class Language(NamedTuple):
    title: str
    module: str
    queries: tuple[str, ...]
    extensions: str
    entry_point: str = "language"
    uses: str = ""  # its own kinds of identifier, beside those that many grammars share


TYPESCRIPT = ("script", "typescript")
LANGUAGES = {
    "python": Language("Python", "tree_sitter_python", ("python",), "py pyi pyw"),
    "javascript": Language(
        "JavaScript", "tree_sitter_javascript", ("script", "javascript"), "js jsx mjs cjs"
    ),
    "typescript": Language(
        "TypeScript", "tree_sitter_typescript", TYPESCRIPT, "ts mts cts", "language_typescript"
    ),
    "tsx": Language("TypeScript", "tree_sitter_typescript", TYPESCRIPT, "tsx", "language_tsx"),
    "go": Language("Go", "tree_sitter_go", ("go",), "go"),
    "rust": Language("Rust", "tree_sitter_rust", ("rust",), "rs"),
    "java": Language("Java", "tree_sitter_java", ("java",), "java"),
    "c": Language("C", "tree_sitter_c", ("c",), "c"),
    # A header may be C or C++, and the C++ grammar reads both.
    "cpp": Language("C++", "tree_sitter_cpp", ("c", "cpp"), "h cc cpp cxx c++ hh hpp hxx inl"),
    "csharp": Language("C#", "tree_sitter_c_sharp", ("csharp",), "cs"),
    "kotlin": Language("Kotlin", "tree_sitter_kotlin", ("kotlin",), "kt kts"),
    "swift": Language("Swift", "tree_sitter_swift", ("swift",), "swift", uses="(simple_identifier)"),
    "php": Language("PHP", "tree_sitter_php", ("php",), "php", "language_php", uses="(name)"),
    "ruby": Language("Ruby", "tree_sitter_ruby", ("ruby",), "rb rake gemspec", uses="(constant)"),
    "shell": Language(
        "shell", "tree_sitter_bash", ("shell",), "sh bash zsh", uses="(command_name) (variable_name)"
    ),
}
BY_EXTENSION = {
    ending: name for name, language in LANGUAGES.items() for ending in language.extensions.split()
}
TITLES = ", ".join(dict.fromkeys(language.title for language in LANGUAGES.values()))


def language_of(path: str) -> str | None:
    stem, _, extension = path.lower().rpartition(".")
    return BY_EXTENSION.get(extension) if stem and not stem.endswith(".min") else None
