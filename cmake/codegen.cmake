# The `codegen` target regenerates the reference tables under tests/data. Nothing else needs Python.
if(NOT CODEGEN_PYTHON_EXECUTABLE)
  find_program(CODEGEN_PYTHON_EXECUTABLE python3 DOC "The Python that generates sources")
endif()

add_custom_target(codegen
  COMMAND ${CMAKE_COMMAND}
          -DPYTHON=${CODEGEN_PYTHON_EXECUTABLE}
          -DSOURCE_DIR=${PROJECT_SOURCE_DIR}
          -DVENV=${PROJECT_BINARY_DIR}/codegen-venv
          -P ${CMAKE_CURRENT_LIST_DIR}/run_codegen.cmake
  COMMENT "Regenerating tests/data"
  USES_TERMINAL VERBATIM)
