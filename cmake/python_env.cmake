# A script that installs the REQUIREMENTS file for the interpreter PYTHON into the folder VENV, unless it has already.
cmake_minimum_required(VERSION 3.22)

execute_process(COMMAND "${PYTHON}" -c "import sys; print(sys.executable, sys.version)"
                OUTPUT_VARIABLE interpreter RESULT_VARIABLE failed ERROR_QUIET)
if(failed)
  message(FATAL_ERROR "This step needs Python, and cannot run '${PYTHON}'. "
                      "Configure with -DCODEGEN_PYTHON_EXECUTABLE=/path/to/python3.")
endif()

file(SHA256 ${REQUIREMENTS} requirements_hash)
set(wanted "${interpreter}${requirements_hash}\n")
set(stamp ${VENV}/made-from.txt)
set(found "")
if(EXISTS ${stamp})
  file(READ ${stamp} found)
endif()

if(NOT found STREQUAL wanted)
  message(STATUS "Installing the requirements for ${PYTHON} into ${VENV}")
  # The environment sees the interpreter's own packages, so a PyTorch that is already there is not downloaded again.
  execute_process(COMMAND ${PYTHON} -m venv --clear --system-site-packages ${VENV} RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "${PYTHON} cannot make a virtual environment. On Debian and Ubuntu, install python3-venv.")
  endif()
  execute_process(COMMAND ${VENV}/bin/python -m pip install --quiet --disable-pip-version-check -r ${REQUIREMENTS}
                  COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE ${stamp} "${wanted}")  # Last, so that an interrupted install starts again.
endif()
