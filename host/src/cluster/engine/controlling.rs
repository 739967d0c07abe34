//! Gives the controllers their changes and their turns.

use std::time::Instant;

use super::Engine;
use crate::cluster::change::{Change, Content};
use crate::cluster::controllers::Watched;
use crate::cluster::reports::Feed;
use crate::cluster::sources::Topic;

impl Engine {
    /// Returns the change, unless it is only for the controllers.
    pub(super) fn show_controllers(&mut self, change: Change) -> Option<Change> {
        let Some(controllers) = &mut self.controllers else { return Some(change) };
        let Topic::Controllers(watched) = change.topic else {
            controllers.observe(self.scheduler.snapshot(), &change);
            return Some(change);
        };
        let sighting = if let Content::Sighting(own) = change.content { Some(own) } else { None };
        if let (Watched::Jobs, Some(reporter)) = (watched, &mut self.reporter) {
            let glimpse = sighting.as_ref().and_then(|own| Feed::SHARED.read(own.job_json()?));
            reporter.sight(Feed::SHARED, change.key.clone(), glimpse, Instant::now());
        }
        controllers.sight(watched, change.key, sighting);
        None
    }

    pub(super) fn set_watched_current(&mut self, watched: Watched, is_current: bool) {
        self.controllers.iter_mut().for_each(|own| own.set_current(watched, is_current));
        if let (Watched::Jobs, Some(reporter)) = (watched, &mut self.reporter) {
            reporter.set_current(Feed::SHARED, is_current);
        }
    }

    pub(super) fn controllers_due(&self, now: Instant) -> Option<Instant> {
        self.controllers.as_ref()?.review_due(now).filter(|_| self.may_decide())
    }

    pub(super) fn run_controllers(&mut self) {
        let now = Instant::now();
        if self.controllers_due(now).is_some_and(|at| at <= now)
            && let Some(controllers) = &mut self.controllers
        {
            controllers.review(self.scheduler.snapshot(), &mut self.mirror, now);
            self.send_writes(Instant::now());
        }
    }
}
