# Installs BUILD_DIR under WORK_DIR, then builds the examples against it and runs them and the installed programs.

function(run)
  execute_process(COMMAND ${CMAKE_COMMAND} -E env TMPDIR=${WORK_DIR} ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${WORK_DIR})
file(MAKE_DIRECTORY ${WORK_DIR})
run(${CMAKE_COMMAND} --install ${BUILD_DIR} --prefix ${WORK_DIR}/prefix)
run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR} -B ${WORK_DIR}/build -G ${GENERATOR} -DCMAKE_CXX_COMPILER=${COMPILER}
    -DCMAKE_CXX_FLAGS=${FLAGS} -DCMAKE_PREFIX_PATH=${WORK_DIR}/prefix)
run(${CMAKE_COMMAND} --build ${WORK_DIR}/build)
run(${WORK_DIR}/build/01_functors)
run(${WORK_DIR}/build/02_training)
run(${WORK_DIR}/build/03_boxing)
run(${WORK_DIR}/build/04_load_hooks)
set(data ${CMAKE_CURRENT_LIST_DIR}/../data)
file(WRITE ${WORK_DIR}/ids.txt "1 2 3 4 5 6 7 8 9 1 2 3 4 5 6 7 8 9 1 2 3")
run(${WORK_DIR}/build/06_gpt2 train ${data}/models/gpt2.safetensors ${WORK_DIR}/ids.txt 2 ${WORK_DIR}/tuned.pth tensor 2)
run(${WORK_DIR}/build/06_gpt2 generate ${WORK_DIR}/tuned.pth 5 1 2)
foreach(model swin_t mobilenet_v3_large)
  run(${WORK_DIR}/build/07_serving ${model} random ${data}/images/baseline.jpg ${data}/images/rgb.png)
endforeach()
run(${WORK_DIR}/build/08_custom_op)

file(GLOB programs ${WORK_DIR}/prefix/bin/*)
foreach(program IN LISTS programs)
  run(${program} --version)
endforeach()
