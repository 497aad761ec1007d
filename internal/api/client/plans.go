package client

import (
	"context"
	"errors"
	"fmt"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/planfile"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

// SavePlan writes the plan of a dry run that was submitted with SavePlan, and has succeeded on all its nodes.
func (c *Client) SavePlan(ctx context.Context, job, path string) error {
	return planfile.Write(path, c.recordOf(ctx, job, c.ca()))
}

// OpenPlan reads a plan, and checks that it is as this cluster has recorded it.
func (c *Client) OpenPlan(ctx context.Context, path string) (*planfile.File, error) {
	file, err := planfile.Read(path)
	if err != nil {
		return nil, err
	}
	cluster := pki.Pin(file.Cluster)
	if cluster != c.ca() { // a master tells whether it is of this cluster before or after a rotation
		if _, err := c.WhoAmI(ctx); err != nil {
			return nil, err
		}
		if !c.clusterHasHad(cluster) {
			return nil, fmt.Errorf("%s is a plan for another cluster", path)
		}
	}
	if err := file.Verify(c.recordOf(ctx, file.Job, cluster)); err != nil {
		if wire.CodeOf(err) == wire.NoJob {
			return nil, fmt.Errorf("%s cannot be applied: %w", path, wire.ExpiredPlan(file.Job))
		}
		return nil, err
	}
	return file, nil
}

func (c *Client) recordOf(ctx context.Context, id string, cluster pki.Pin) planfile.Source {
	return func(head func(planfile.Head) error, part func(string, report.Node) error) error {
		begun, last := false, ""
		return c.retry(ctx, func(heard func()) error {
			return receive(ctx, c.api.ShowJob, &pb.ShowJobRequest{Id: id}, func(response *pb.ShowJobResponse) error {
				heard()
				if job := response.GetJob(); job != nil && !begun {
					if err := wire.CheckPlan(job); err != nil {
						return err
					}
					begun = true
					return head(headOf(job, cluster))
				}
				result := response.GetNode()
				if result.GetNode() <= last {
					return nil
				}
				last = result.Node
				node, err := wire.DecodePlan(result)
				if err != nil {
					return errors.New(last + ": " + err.Error())
				}
				return part(last, node)
			})
		})
	}
}

func headOf(job *pb.Job, cluster pki.Pin) planfile.Head {
	apply := job.Spec.GetApply()
	return planfile.Head{
		Cluster: string(cluster), Job: job.Id, User: job.User, Created: job.Started.AsTime(), Revision: apply.Revision,
		SLS: apply.Sls, Set: apply.SetKeys, Prune: apply.Prune, Target: job.Spec.Target, LeftOut: int(job.LeftOut),
	}
}
