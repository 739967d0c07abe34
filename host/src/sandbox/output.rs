//! A plugin's standard output and error, on their way to the log.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use super::answers::tidy;
use super::limits;

/// The last of what the present call has written. A panic's message comes last.
#[derive(Clone, Debug, Default)]
pub struct Output(Arc<(AtomicBool, Mutex<Vec<u8>>)>);

impl Output {
    /// What was written since the last time.
    pub fn take(&self) -> Option<String> {
        let (written, bytes) = &*self.0;
        written.load(Ordering::Relaxed).then(|| {
            written.store(false, Ordering::Relaxed);
            let bytes = std::mem::take(&mut *bytes.lock().unwrap_or_else(PoisonError::into_inner));
            String::from_utf8_lossy(&bytes).into_owned()
        })
    }
}

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Output {
    /// Only WASI 0.3 uses this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

impl OutputStream for Output {
    fn write(&mut self, new: Bytes) -> StreamResult<()> {
        let (written, bytes) = &*self.0;
        let mut bytes = bytes.lock().unwrap_or_else(PoisonError::into_inner);
        bytes.extend_from_slice(&new);
        let excess = bytes.len().saturating_sub(limits::CALL_OUTPUT);
        bytes.drain(..excess);
        written.store(true, Ordering::Relaxed);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(limits::CALL_OUTPUT)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {}
}

/// Logs a plugin's output up to its allowance, which outlives any one instance.
#[derive(Debug)]
pub struct Log {
    minute_began: Instant,
    logged: usize,
}

impl Default for Log {
    fn default() -> Self {
        Self { minute_began: Instant::now(), logged: 0 }
    }
}

impl Log {
    /// What each line costs besides its text, so that a flood of empty lines is capped too.
    const LINE_BYTES: usize = 128;

    pub fn write(&mut self, plugin: &str, text: &str) {
        if self.minute_began.elapsed() >= Duration::from_secs(60) {
            *self = Self::default();
        }
        for line in text.lines() {
            if self.logged >= limits::MINUTE_OUTPUT {
                return;
            }
            self.logged += line.len() + Self::LINE_BYTES;
            tracing::info!(plugin, "{}", tidy(line.into(), limits::CALL_OUTPUT));
            if self.logged >= limits::MINUTE_OUTPUT {
                tracing::warn!(
                    plugin,
                    "the plugin prints too much; dropping its output for a minute"
                );
            }
        }
    }
}
