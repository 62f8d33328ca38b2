"""The module's widgets. They pass choices to the workbench and show its state; they compute nothing."""
