# Writes the man page OUT from the help of the program WATTUNE, so that the two cannot differ.
function(append_help title)
  execute_process(COMMAND ${WATTUNE} ${ARGN} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
  set(help "${help}" PARENT_SCOPE)
  string(REPLACE "\\" "\\e" text "${help}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REPLACE "'" "\\(aq" text "${text}")
  file(APPEND ${OUT} ".SH ${title}\n.nf\n${text}.fi\n")
endfunction()

file(WRITE ${OUT} ".TH WATTUNE 1\n.SH NAME\nwattune \\- find the GPU setting that does a job on the least energy\n")
append_help(DESCRIPTION)
string(REGEX MATCHALL "\n  [a-z]+  " commands "${help}")
foreach(command ${commands})
  string(STRIP ${command} command)
  append_help("wattune ${command}" ${command})
endforeach()
file(APPEND ${OUT} [[
.SH EXIT STATUS
0 when done, 1 when the work failed, 2 on wrong usage or bad input, 3 when a device is missing, busy or not permitted.
.SH ENVIRONMENT
WATTUNE_DB names the results store, and WATTUNE_STATE_DIR the folder for locks and the restore journal.
With WATTUNE_READ_ONLY=1 no GPU is changed.
]])
