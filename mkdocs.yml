site_name: fastcert
site_description: Collective certificates against data poisoning
strict: true
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - attr_list
  - mkdocs-click
  - pymdownx.superfences
  - tables
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            inherited_members: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - tutorial.md
  - How to:
      - choosing.md
      - tables.md
      - encoders.md
      - training.md
      - certifying.md
      - regression.md
      - reports.md
      - deploying.md
  - Explanation:
      - threat-model.md
      - methods.md
      - moment-bound.md
      - neighbors.md
  - Reference:
      - cli.md
      - api.md
      - formats.md
      - saved-results.md
  - Figures:
      - pretrained.md
      - results.md
      - benchmarks.md
  - architecture.md
