; C++ uses these too.
(function_definition declarator: (_) @name) @function
(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @struct
(enum_specifier name: (_) @name body: (_)) @enum
(type_definition declarator: (_) @name) @type
(preproc_def name: (_) @name) @macro
(preproc_function_def name: (_) @name) @macro
(enumerator name: (_) @name) @variable
(translation_unit (declaration declarator: (init_declarator) @name) @variable)
(declaration
  declarator: [(function_declarator) (pointer_declarator declarator: (function_declarator))] @name) @declaration
