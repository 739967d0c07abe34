//! What can hold a Job that the scheduler cannot know of. The controller puts it in the Job's status.

/// A `status.state.reason`, and what to do about it.
#[expect(missing_docs, reason = "the type's own line names both fields")]
pub struct Reason {
    pub name: &'static str,
    pub advice: &'static str,
}

/// Scoria or the API server cannot accept the Job's spec.
pub const INVALID_SPEC: Reason = Reason { name: "InvalidSpec", advice: "Correct that field." };

/// Another pod has the name of one of the Job's.
pub const POD_NAME_TAKEN: Reason =
    Reason { name: "PodNameTaken", advice: "Rename the Job or its task, or delete the other pod." };

/// The API server refuses something that the Job needs.
pub const FAILED_WRITE: Reason = Reason {
    name: "FailedWrite",
    advice: "Lift what the API server objects to. The write is tried again.",
};

/// The message that goes with [`POD_NAME_TAKEN`].
pub fn name_taken(pod: &str) -> String {
    format!("its pod {pod} cannot be made, because another pod has that name")
}
