"""From SPIR-V to a Program: spirv -> translate (variables, interface, builtins, images) -> tidy -> assemble."""
