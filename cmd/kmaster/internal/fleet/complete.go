package fleet

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kmaster/internal/api/client"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

const (
	// completionWait is all that a press of Tab waits for a master that is silent.
	completionWait = 1500 * time.Millisecond
	offeredJobs    = 20
)

// lookup asks a master for the words that could come next.
type lookup func(ctx context.Context, master *client.Client) ([]cli.Candidate, error)

// withCompletion gives the commands under each of roots the names that only a master knows.
func withCompletion(roots ...*cobra.Command) []*cobra.Command {
	arguments := map[string]lookup{
		"pillar": nodeIDs, "nodes show": nodeIDs, "nodes approve": nodeIDs, "nodes set": nodeIDs, "nodes remove": nodeIDs,
		"jobs show": jobIDs, "jobs watch": jobIDs, "jobs cancel": openJobIDs, "jobs pause": openJobIDs, "jobs resume": openJobIDs,
		"users set": userNames, "users renew": userNames, "users remove": userNames,
		"triggers show": triggerNames, "triggers resume": triggerNames, "keys rotate": keyIDs,
		"rollback": revisionIDs, "token revoke": tokenIDs, "masters remove": masterIDs,
	}
	for _, root := range roots {
		for _, cmd := range cli.AllCommands(root) {
			if ask := arguments[cmd.CommandPath()]; ask != nil {
				cli.CompleteArgument(cmd, ask.source)
			}
			cli.CompleteFlag(cmd, "target", lookup(targetTerms).source)
			cli.CompleteFlag(cmd, "node", lookup(nodeIDs).source)
			cli.CompleteFlag(cmd, "user", lookup(userNames).source)
			if cmd.Flag("provider") != nil { // the --role of a user is another thing
				cli.CompleteFlag(cmd, "role", namesInUse("role"))
				cli.CompleteFlag(cmd, "provider", namesInUse("provider"))
			}
		}
	}
	return roots
}

// source tries each master once, and renews no certificate: completion must not write to the user's files.
func (ask lookup) source(cmd *cobra.Command) ([]cli.Candidate, error) {
	config, flags := client.Config{Wait: completionWait, NoRedial: true}, cmd.Flags()
	config.Master, _ = flags.GetStringSlice("master") // client.New refuses what is missing
	config.CA, _ = flags.GetString("ca")
	config.Cert, _ = flags.GetString("cert")
	config.Key, _ = flags.GetString("key")
	master, err := client.New(config)
	if err != nil {
		return nil, err
	}
	defer master.Close()
	ctx, cancel := context.WithTimeout(cmd.Context(), completionWait)
	defer cancel()
	return ask(ctx, master)
}

func candidatesOf[T any](items []T, describe func(T) (word, about string)) []cli.Candidate {
	candidates := make([]cli.Candidate, len(items))
	for i, item := range items {
		candidates[i].Word, candidates[i].About = describe(item)
	}
	return candidates
}

func nodeIDs(ctx context.Context, master *client.Client) ([]cli.Candidate, error) {
	nodes, err := master.Nodes(ctx, "")
	return candidatesOf(nodes, func(node client.Node) (string, string) { return node.ID, "" }), err
}

func targetTerms(ctx context.Context, master *client.Client) ([]cli.Candidate, error) {
	nodes, err := master.Nodes(ctx, "")
	var terms []string
	for _, node := range nodes {
		terms = append(terms, node.ID)
		for _, role := range node.Roles {
			terms = append(terms, "role:"+role)
		}
		if node.Provider != "" {
			terms = append(terms, "provider:"+node.Provider)
		}
	}
	return cli.Words(terms), err
}

// namesInUse offers the roles or the providers of the enrolled nodes, and those of the tree in the working folder.
// Either may be missing, as before the first node joins.
func namesInUse(kind string) cli.Source {
	return func(cmd *cobra.Command) ([]cli.Candidate, error) {
		candidates, _ := cli.MatrixNames(kind)(cmd)
		terms, _ := lookup(targetTerms).source(cmd)
		for _, term := range terms {
			if name, ok := strings.CutPrefix(term.Word, kind+":"); ok {
				candidates = append(candidates, cli.Candidate{Word: name})
			}
		}
		return candidates, nil
	}
}

func describeJob(job client.Job) (id, about string) {
	return job.ID, strings.Join([]string{console.LocalTime(job.Started), string(job.Kind), string(job.Status)}, " ")
}

func jobIDs(ctx context.Context, master *client.Client) ([]cli.Candidate, error) {
	jobs, err := master.JobsAndWorkflows(ctx, offeredJobs)
	return candidatesOf(jobs, describeJob), err
}

func openJobIDs(ctx context.Context, master *client.Client) ([]cli.Candidate, error) {
	jobs, err := master.JobsAndWorkflows(ctx, 0)
	return candidatesOf(slices.DeleteFunc(jobs, func(job client.Job) bool { return !job.Finished.IsZero() }), describeJob), err
}

func userNames(ctx context.Context, master *client.Client) ([]cli.Candidate, error) {
	users, err := master.Users(ctx)
	return candidatesOf(users, func(user client.User) (string, string) { return user.Name, user.Role }), err
}

func revisionIDs(ctx context.Context, master *client.Client) ([]cli.Candidate, error) {
	revisions, err := master.Revisions(ctx)
	return candidatesOf(revisions, func(r client.Revision) (string, string) {
		return shortHash(r.ID), console.LocalTime(r.Created) + " " + r.User
	}), err
}

func tokenIDs(ctx context.Context, master *client.Client) ([]cli.Candidate, error) {
	tokens, err := master.Tokens(ctx)
	return candidatesOf(tokens, func(token client.Token) (string, string) {
		return token.ID, "expires " + console.LocalTime(token.Expires)
	}), err
}

func masterIDs(ctx context.Context, master *client.Client) ([]cli.Candidate, error) {
	masters, err := master.ListMasters(ctx)
	return candidatesOf(masters, func(m client.Master) (string, string) { return m.ID, m.Address }), err
}
