# shellcheck shell=bash
# Makes Hadoop 3's "hdfs zkfc" and "hdfs haadmin" run zkfc and haadmin.
# Link this file into $HADOOP_CONF_DIR/shellprofile.d; remove the link to go back.
#
# Settings, for hadoop-env.sh:
#   ZKFC_BIN_DIR       where the two programs are. Default: beside this file's
#                      installation, else on PATH.
#   ZKFC_STOP_TIMEOUT  how many seconds "--daemon stop" waits. Default: 300.
#
# hdfs calls a subcommand's function before it fans out to workers and before it
# looks at --daemon. So these functions start nothing: they replace the last
# steps, for this one command, and leave the rest to Hadoop.

zkfc_profile=${BASH_SOURCE[0]}

# zkfc_find NAME prints the path of one of the programs.
function zkfc_find {
  local prefix search=${ZKFC_BIN_DIR:-}
  if [[ -z ${search} ]]; then
    prefix=$(readlink -f -- "${zkfc_profile}")
    search=${prefix%/share/zkfc/shellprofile.d/*}/bin:${PATH}
  fi
  if ! PATH=${search} type -P "$1"; then
    hadoop_error "ERROR: ${zkfc_profile} cannot find $1 in ${search}; set ZKFC_BIN_DIR."
    return 1
  fi
}

# zkfc_start NAME CLASS PIDFILE [ARG...] becomes the controller.
function zkfc_start {
  local pidfile=$3 program
  shift 3
  program=$(zkfc_find zkfc) || exit 1
  echo "${BASHPID:-$$}" >"${pidfile}" || hadoop_error "ERROR: Cannot write the pid file ${pidfile}."
  if [[ ${HADOOP_DAEMON_MODE} = start ]]; then
    exec 2>>"${HADOOP_LOG_DIR}/${HADOOP_LOGFILE}" || exit 1
  fi
  export HADOOP_CONF_DIR HADOOP_OPTS
  # Hadoop believes a pid file only if that process has -Dproc_zkfc among its arguments.
  exec "${program}" -Dproc_zkfc=true "$@"
}

# zkfc_stop NAME PIDFILE never sends SIGKILL, which Hadoop does after five
# seconds: in the middle of a handover that would suspend the NameNode.
function zkfc_stop {
  local pidfile=$2 limit=${ZKFC_STOP_TIMEOUT:-300} began=${SECONDS} pid
  if [[ ! ${limit} =~ ^[1-9][0-9]{0,8}$ ]]; then
    hadoop_error "ERROR: ZKFC_STOP_TIMEOUT is '${limit}'; it must be a positive number of seconds."
    return 1
  fi
  if hadoop_status_daemon "${pidfile}"; then
    pid=$(<"${pidfile}")
    kill -TERM "${pid}" || return 1
  fi
  while hadoop_status_daemon "${pidfile}" && [[ $(<"${pidfile}") = "${pid}" ]]; do
    if ((SECONDS - began > limit)); then
      hadoop_error "ERROR: zkfc (pid ${pid}) is still stopping after ${limit} seconds (ZKFC_STOP_TIMEOUT) and was left to finish. Its log says what it waits for."
      return 1
    fi
    sleep 0.1
  done
  # The file may already belong to a successor.
  hadoop_status_daemon "${pidfile}" || rm -f -- "${pidfile}"
}

# shellcheck disable=SC2034,SC2317 # Hadoop reads the variables and calls the functions.
function hdfs_subcommand_zkfc {
  HADOOP_SUBCMD_SUPPORTDAEMONIZATION=true
  HADOOP_CLASSNAME=zkfc
  function hadoop_start_daemon { zkfc_start "$@"; }
  function hadoop_stop_daemon { zkfc_stop "$@"; }
}

# shellcheck disable=SC2034,SC2317
function hdfs_subcommand_haadmin {
  HADOOP_CLASSNAME=haadmin
  function hadoop_java_exec {
    local program
    shift 2
    program=$(zkfc_find haadmin) || exit 1
    export HADOOP_CONF_DIR HADOOP_OPTS
    exec "${program}" "$@"
  }
}
