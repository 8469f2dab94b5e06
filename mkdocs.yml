site_name: Zolva
site_description: Run a bank's AI agents on its own servers, and prove that they behaved.

# The built site must work on a network with no way out, so it has no web font and no repository badge.
theme:
  name: material
  font: false
  icon: { logo: material/bank }
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: white
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: black
extra_css: [stylesheets/manual.css]
extra:
  generator: false

plugins:
  - search
  # Writes python-reference.md from the source, which it reads without importing.
  - mkdocstrings:
      enable_inventory: false
      handlers:
        python:
          paths: [.]
          options:
            # The public names are defined in these packages, and exported by `zolva`.
            preload_modules: [agents_app, audit_app, evals_app, feedback_app, guardrails_app]
            extensions:
              - griffe_sphinx # reads a `#:` comment as the docstring of the field below it
              - docs/hooks/public_members.py
            filters: ["!^_", "!^model_config$", "!^model_post_init$"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            line_length: 100
            show_if_no_docstring: true
            show_root_heading: true
            show_root_members_full_path: true
            show_signature_annotations: true
            show_source: false

hooks: [docs/hooks/llms.py]
exclude_docs: hooks/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

nav:
  - Overview: index.md
  - Tutorial:
      - tutorial.md
  - How-to guides:
      # For staff
      - guide-compliance.md
      - guide-support.md
      # Build
      - tools.md
      - models.md
      - policies.md
      - grounding.md
      - presets.md
      - redaction.md
      - channels.md
      - outreach.md
      - languages.md
      - ticketing.md
      - python.md
      - extending.md
      # Answer from articles
      - knowledge.md
      - knowledge-import.md
      - knowledge-screen.md
      - knowledge-search.md
      - embeddings.md
      # Finish a job
      - confirmations.md
      - verification.md
      - procedures.md
      - dispute-procedure.md
      # Test
      - evals.md
      - hostile-model.md
      - ci.md
      - impact.md
      - feedback.md
      # Run
      - deployment.md
      - sign-in.md
      - operations.md
      - backups.md
      - audit.md
      - privacy.md
  - Reference:
      - glossary.md
      # Interfaces
      - configuration.md
      - settings.md
      - cli.md
      - python-reference.md
      - rest.md
      - extension-points.md
      # Agents
      - tools-reference.md
      - procedure-reference.md
      - models-reference.md
      - policy-reference.md
      - redaction-reference.md
      - channel-reference.md
      - outreach-reference.md
      - desk.md
      - outbox.md
      # Tests and changes
      - evals-reference.md
      - feedback-reference.md
      - changes.md
      # Evidence
      - audit-reference.md
      - audit-format.md
      - scorecard.md
      - compliance.md
      # Operation
      - monitoring-reference.md
      - outages.md
      - compatibility.md
  - Explanation:
      - architecture.md
      - audit-guarantees.md
      - threat-model.md
      - performance.md
