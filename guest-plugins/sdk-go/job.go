package scoria

import (
	jobs "scoria.sh/scoria/wit/scoria_plugin_jobs"
	"scoria.sh/scoria/wit/types"
)

// Job is a PodGroup and its pods, for the length of one call. Its figures include trial placements.
type Job struct {
	ID uint32

	labels, annotations lazyMap[string, types.Option[string]]
	spec                lazy[jobs.JobSpec]
	name, namespace     lazy[string]
	created             lazy[float64]
	deadline            lazy[types.Option[float64]]
	members             lazy[jobs.MemberCounts]
	roles               lazy[[]jobs.Role]
	roleNames           lazy[[]string]
	queue               lazy[*Queue]
	amounts             lazyMap[jobs.JobAmount, Resources]
}

// Label is one of its labels, or empty.
func (j *Job) Label(key string) string {
	return j.labels.get(key, func(key string) types.Option[string] { return jobs.Label(j.ID, key) }).Some()
}

// Annotation is one of its annotations, or empty.
func (j *Job) Annotation(key string) string {
	return j.annotations.get(key, func(key string) types.Option[string] { return jobs.Annotation(j.ID, key) }).Some()
}

// Name is its PodGroup's name.
func (j *Job) Name() string { return j.name.of(j.ID, jobs.Name) }

// Namespace is its namespace.
func (j *Job) Namespace() string { return j.namespace.of(j.ID, jobs.Namespace) }

// Created is its PodGroup's creation time, in seconds since the Unix epoch.
func (j *Job) Created() float64 { return j.created.of(j.ID, jobs.Created) }

// Deadline is the longest activeDeadlineSeconds of its pending pods, if each has one.
func (j *Job) Deadline() (float64, bool) { return j.deadline.of(j.ID, jobs.Deadline).Get() }

// Queue is its queue.
func (j *Job) Queue() *Queue {
	return j.queue.get(func() *Queue { return &Queue{ID: j.spec.of(j.ID, jobs.Spec).Queue} })
}

// Priority is the value of its PriorityClass, else of the default class, else 0.
func (j *Job) Priority() int32 { return j.spec.of(j.ID, jobs.Spec).Priority }

// MinMember is its minMember.
func (j *Job) MinMember() uint32 { return j.spec.of(j.ID, jobs.Spec).MinMember }

// Members counts its pods by state.
func (j *Job) Members() jobs.MemberCounts { return j.members.of(j.ID, jobs.Members) }

// Roles are the groups of its pods that share a volcano.sh/task-spec, in order of name.
func (j *Job) Roles() []jobs.Role { return j.roles.of(j.ID, jobs.Roles) }

// RoleNames are the names of its Roles.
func (j *Job) RoleNames() []string { return j.roleNames.of(j.ID, jobs.RoleNames) }

// Minimum is its minResources.
func (j *Job) Minimum() Resources { return j.amount(jobs.JobAmount_Minimum) }

// Allocated is the requests of its placed pods, without terminating ones.
func (j *Job) Allocated() Resources { return j.amount(jobs.JobAmount_Allocated) }

// Pending is the requests of its pods that have no node.
func (j *Job) Pending() Resources { return j.amount(jobs.JobAmount_Pending) }

func (j *Job) amount(which jobs.JobAmount) Resources {
	return j.amounts.get(which, func(which jobs.JobAmount) Resources {
		return ResourcesOf(jobs.Amounts(j.ID, which))
	})
}
