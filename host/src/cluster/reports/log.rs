//! The job event log. A thread of its own writes it, so that a slow disk holds nothing up.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use flexi_logger::writers::{ArcFileLogWriter, FileLogWriter, FileLogWriterHandle};
use flexi_logger::{Cleanup, Criterion, FileSpec, Naming};
use jiff::Timestamp;
use jiff::fmt::strtime::BrokenDownTime;

use crate::reports::JobEvent;

const NAME: &str = "event_job";
const FILE_BYTES: u64 = 20 << 20;
const BACKUP_TIME: &str = "%Y-%m-%dT%H-%M-%S";
const BACKUPS: usize = 5;
const BACKUP_LIFE: Duration = Duration::from_hours(40 * 24);
const SWEEP_INTERVAL: Duration = Duration::from_hours(1);
/// Lines beyond this many are dropped while the disk does not keep up.
const BACKLOG: usize = 50_000;

/// The log's files.
pub struct LogFolder {
    writer: ArcFileLogWriter,
    /// To drop it closes the file.
    _handle: FileLogWriterHandle,
    path: PathBuf,
    is_failing: bool,
}

impl LogFolder {
    /// Makes the folder and the file, if they are missing.
    pub fn open(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)?;
        fs::File::options().append(true).create(true).open(folder.join(format!("{NAME}.log")))?;
        let files = FileSpec::default().directory(folder).basename(NAME).suppress_timestamp();
        let naming =
            Naming::TimestampsCustomFormat { current_infix: Some(""), format: BACKUP_TIME };
        let (writer, _handle) = FileLogWriter::builder(files)
            .rotate(Criterion::Size(FILE_BYTES), naming, Cleanup::KeepLogFiles(BACKUPS))
            .cleanup_in_background_thread(false)
            .append()
            .try_build_with_handle()?;
        Ok(Self { writer, _handle, path: folder.into(), is_failing: false })
    }

    fn write(&mut self, line: &str) {
        let outcome = self.writer.write_all(line.as_bytes());
        if let (Err(error), false) = (&outcome, self.is_failing) {
            tracing::warn!("cannot write the job event log: {error}");
        }
        self.is_failing = outcome.is_err();
    }

    /// The library limits backups by number or by age, but not by both.
    fn delete_old_backups(&self) -> Result<()> {
        let name = format!("{NAME}_{BACKUP_TIME}");
        for file in fs::read_dir(&self.path)? {
            let file = file?;
            if BrokenDownTime::parse_prefix(&name, file.file_name().as_encoded_bytes()).is_ok()
                && file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > BACKUP_LIFE)
            {
                fs::remove_file(file.path())?;
            }
        }
        Ok(())
    }

    fn serve(mut self, lines: &Receiver<String>) {
        let mut sweep = Instant::now();
        loop {
            if sweep <= Instant::now() {
                sweep = Instant::now() + SWEEP_INTERVAL;
                if let Err(error) = self.delete_old_backups() {
                    tracing::warn!("cannot delete old job event logs: {error}");
                }
            }
            match lines.recv_timeout(SWEEP_INTERVAL) {
                Ok(line) => self.write(&line),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }
}

/// Takes lines. When it is dropped, it waits until they are written.
pub struct EventLog(Option<(SyncSender<String>, JoinHandle<()>)>);

impl EventLog {
    /// With no folder, lines go nowhere.
    pub fn start(folder: Option<LogFolder>) -> std::io::Result<Self> {
        let Some(folder) = folder else { return Ok(Self(None)) };
        let (sender, lines) = mpsc::sync_channel(BACKLOG);
        let thread =
            thread::Builder::new().name("log".into()).spawn(move || folder.serve(&lines))?;
        Ok(Self(Some((sender, thread))))
    }

    pub fn record(&self, event: &JobEvent) {
        let Some((sender, _)) = &self.0 else { return };
        let time = Timestamp::now().strftime("%F %T%.6f");
        let json = serde_json::to_string(event).expect("its keys are strings");
        _ = sender.try_send(format!("[{time}][INFO] Job Event: {json}\n"));
    }
}

impl Drop for EventLog {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    fn files(folder: &Path) -> Vec<(String, u64)> {
        let describe = |entry: fs::DirEntry| {
            (entry.file_name().into_string().unwrap(), entry.metadata().unwrap().len())
        };
        let mut files: Vec<_> = fs::read_dir(folder).unwrap().flatten().map(describe).collect();
        files.sort();
        files
    }

    #[test]
    fn it_rotates_at_20_megabytes_and_keeps_the_five_newest_backups() {
        let folder = tempfile::tempdir().unwrap();
        for day in 1..=5 {
            fs::write(folder.path().join(format!("{NAME}_2020-01-0{day}T00-00-00.log")), "")
                .unwrap();
        }
        fs::write(folder.path().join("event_job.log"), "from before the restart\n").unwrap();
        let mut log = LogFolder::open(folder.path()).unwrap();
        let line = "x".repeat((1 << 20) - 1) + "\n";
        (0..22).for_each(|_| log.write(&line));

        let files = files(folder.path());
        assert_eq!(files[0], ("event_job.log".into(), 2 << 20), "{files:?}");
        assert_eq!(files[1].0, "event_job_2020-01-02T00-00-00.log", "{files:?}");
        assert_eq!((files.len(), files[5].1), (1 + BACKUPS, FILE_BYTES + 24), "{files:?}");
    }

    #[test]
    fn backups_go_after_40_days_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        let ages = [
            ("event_job.log", 41),
            ("event_job_2020-01-01T00-00-00.log", 41),
            ("event_job_2020-01-03T00-00-00.log", 39),
            ("event_job_notes.log", 41),
        ];
        for (name, days) in ages {
            let file = fs::File::create(folder.path().join(name)).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_hours(24 * days)).unwrap();
        }
        drop(EventLog::start(Some(LogFolder::open(folder.path()).unwrap())).unwrap());
        let names: Vec<_> = files(folder.path()).into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, [ages[0].0, ages[2].0, ages[3].0]);
    }
}
