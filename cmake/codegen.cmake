# The `codegen` target regenerates the reference tables under tests/data. Building and testing need no Python.
if(NOT CODEGEN_PYTHON_EXECUTABLE)
  find_program(CODEGEN_PYTHON_EXECUTABLE python3 DOC "The Python that generates sources")
endif()

set(venv ${PROJECT_BINARY_DIR}/python-venv)

add_custom_target(python_env
  COMMAND ${CMAKE_COMMAND} -DPYTHON=${CODEGEN_PYTHON_EXECUTABLE} -DVENV=${venv}
          -DREQUIREMENTS=${PROJECT_SOURCE_DIR}/tools/requirements-dev.txt -P ${CMAKE_CURRENT_LIST_DIR}/python_env.cmake
  COMMENT "Checking the Python environment"
  USES_TERMINAL VERBATIM)

add_custom_target(codegen
  COMMAND ${venv}/bin/python -B ${PROJECT_SOURCE_DIR}/tests/codegen/__main__.py
  COMMENT "Regenerating tests/data"
  USES_TERMINAL VERBATIM)
add_dependencies(codegen python_env)
