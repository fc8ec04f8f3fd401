# What the scripts here share: an empty WORK_DIR, and a way to run a command there that must succeed.
file(REMOVE_RECURSE ${WORK_DIR})
file(MAKE_DIRECTORY ${WORK_DIR})

function(run)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env TMPDIR=${WORK_DIR} ${ARGN} WORKING_DIRECTORY ${WORK_DIR}
                  COMMAND_ERROR_IS_FATAL ANY)
endfunction()
