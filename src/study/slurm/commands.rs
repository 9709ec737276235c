//! Slurm's own commands.

use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use crate::study::sweep::spans;
use crate::study::{Error, Result};

/// The highest index that Slurm allows unless it is set up otherwise.
const DEFAULT_HIGHEST_INDEX: usize = 1000;
/// The short options of `sbatch` that take no value.
const FLAGS: &str = "HOQWsv";

/// A job array.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Array {
    pub id: String,
    cluster: Option<String>,
}

fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    match command.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
        Ok(output) => {
            Err(Error::Failed(format!("{name} failed: {}", String::from_utf8_lossy(&output.stderr).trim())))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::refused(
            format!("{name} was not found, so this machine cannot reach Slurm"),
            "run this on the cluster's login node, or leave out --slurm to use this machine's cores",
        )),
        Err(error) => Err(Error::Failed(format!("cannot start {name}: {error}"))),
    }
}

pub(super) fn require_sbatch() -> Result<()> {
    output(Command::new("sbatch").arg("--version")).map(drop)
}

/// How many tasks an array can have, numbered from 1.
pub(super) fn most_tasks() -> usize {
    most_tasks_in(&output(Command::new("scontrol").args(["show", "config"])).unwrap_or_default())
}

fn most_tasks_in(configuration: &str) -> usize {
    let words: Vec<_> = configuration.split([' ', '\n', '=', ',']).filter(|word| !word.is_empty()).collect();
    let setting = |key: &str| words.windows(2).find(|pair| pair[0] == key)?[1].parse::<usize>().ok();
    let highest_index = setting("MaxArraySize").map_or(DEFAULT_HIGHEST_INDEX, |size| size.saturating_sub(1));
    highest_index.min(setting("max_array_tasks").unwrap_or(usize::MAX)).max(1)
}

/// A log for each task. Slurm fills in no `%a` where a path holds a backslash, so there they share one.
fn log_option(logs: &Path) -> String {
    match logs.to_string_lossy() {
        logs if logs.contains('\\') => format!("--output={}/all.log", logs.replace('\\', r"\\")),
        logs => format!("--output={}/%a.log", logs.replace('%', "%%")),
    }
}

/// An option without `--quiet` and `--wait`, which keep `sbatch` from telling the job's number at once.
fn without_silence(option: &str) -> Option<String> {
    // `sbatch` takes any unambiguous start of a long option, and several short ones after one dash.
    if ["--qu", "--qui", "--quie", "--quiet", "--wait"].contains(&option) {
        return None;
    }
    let Some(letters) = option.strip_prefix('-') else { return Some(option.into()) };
    let rest = letters.trim_start_matches(|letter| FLAGS.contains(letter));
    let flags = letters[..letters.len() - rest.len()].replace(['Q', 'W'], "");
    Some(format!("-{flags}{rest}")).filter(|kept| kept != "-" || letters.is_empty())
}

/// The user's options come after ours and so win, but for the tasks.
pub(super) fn submit(script: &Path, logs: &Path, tasks: &[usize], options: &[String]) -> Result<Array> {
    let mut sbatch = Command::new("sbatch");
    sbatch.args(["--parsable", "--job-name=hebb", "--open-mode=append"]).arg(log_option(logs));
    sbatch.args(options.iter().filter_map(|option| without_silence(option))).env_remove("SBATCH_WAIT");
    sbatch.arg(format!("--array={}", spans(tasks).join(","))).arg(script);
    let answer = output(&mut sbatch)?;
    let mut fields = answer.lines().last().unwrap_or_default().trim().split(';').map(String::from);
    match fields.next().filter(|id| id.parse::<u64>().is_ok()) {
        Some(id) => Ok(Array { id, cluster: fields.next() }),
        None => Err(Error::Failed(format!("sbatch gave no job number: {answer}"))),
    }
}

/// The tasks that wait or run. It lists all of the user's jobs, since naming a forgotten one is an error.
pub(super) fn queued(array: &Array) -> Result<Vec<usize>> {
    let mut squeue = Command::new("squeue");
    squeue.args(["--me", "--all", "--array", "--noheader", "--format=%F %K"]);
    squeue.args(array.cluster.iter().map(|cluster| format!("--clusters={cluster}")));
    // These would hide tasks that are alive, or show those that are not.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SQUEUE_")) {
        squeue.env_remove(name);
    }
    let task = |line: &str| line.trim().split_once(' ').filter(|(id, _)| *id == array.id)?.1.parse().ok();
    Ok(output(&mut squeue)?.lines().filter_map(task).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_hides_the_jobs_number_is_dropped() {
        for option in ["--quiet", "--qui", "-Q", "--wait", "-W", "-QW"] {
            assert_eq!(without_silence(option), None);
        }
        for (option, kept) in [("-HQ", "-H"), ("-QJQuick", "-JQuick")] {
            assert_eq!(without_silence(option).unwrap(), kept);
        }
        for option in ["--qos=Q", "-qQ", "-JWQ", "--wait-all-nodes=1", "Q", "-", "--job-name=--quiet"] {
            assert_eq!(without_silence(option).unwrap(), option);
        }
    }

    #[test]
    fn the_array_limit_is_the_lower_of_two_settings() {
        assert_eq!(most_tasks_in(""), 1000);
        assert_eq!(most_tasks_in("MaxArraySize            = 41\nMaxJobCount             = 10000\n"), 40);
        assert_eq!(
            most_tasks_in("MaxArraySize = 4001\nSchedulerParameters = defer,max_array_tasks=50\n"),
            50
        );
    }
}
