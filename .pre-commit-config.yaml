# The hooks use the tools of the active environment, as `pip install -e ".[test,dev]"` leaves it.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types_or: [python, jupyter, markdown]
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^src/
        pass_filenames: false
      - id: import-linter
        name: import layers
        entry: lint-imports
        language: system
        files: ^src/
        pass_filenames: false
