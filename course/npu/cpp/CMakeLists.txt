cmake_minimum_required(VERSION 3.14)
project(lstm_call LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 11)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

# CANN's set_env.sh sets ASCEND_HOME_PATH.
if(NOT CANN_ROOT)
  set(CANN_ROOT "$ENV{ASCEND_HOME_PATH}")
endif()
if(NOT EXISTS "${CANN_ROOT}/include/aclnnop/aclnn_bidirection_lstm.h")
  message(FATAL_ERROR
    "There is no include/aclnnop/aclnn_bidirection_lstm.h under '${CANN_ROOT}'. "
    "Source CANN's set_env.sh, or pass -DCANN_ROOT=<the folder that holds include and lib64>.")
endif()

# Some installs split the operators over several libraries; others have only libopapi.
find_library(SPLIT_OPERATORS opapi_nn PATHS "${CANN_ROOT}/lib64" NO_DEFAULT_PATH)
if(SPLIT_OPERATORS)
  set(OPERATORS opapi_nn opapi_math)
else()
  set(OPERATORS opapi)
endif()

add_executable(lstm_call lstm_call.cpp)
target_include_directories(lstm_call SYSTEM PRIVATE
  "${CANN_ROOT}/include" "${CANN_ROOT}/include/aclnn")
target_link_directories(lstm_call PRIVATE "${CANN_ROOT}/lib64")
target_link_libraries(lstm_call PRIVATE ${OPERATORS} ascendcl nnopbase)
