package docker

import "kmaster/internal/salt/funcs"

// Functions lists the docker execution functions.
func Functions() []funcs.Definition {
	all := []funcs.Definition{
		{Name: "docker.version", Summary: "Returns the daemon's versions.", Order: "*", New: funcs.Defaults(describeFunc{path: "/version"})},
		{Name: "docker.info", Summary: "Returns the daemon's settings and counts.", Order: "*", New: funcs.Defaults(describeFunc{path: "/info"}), Private: true},
		{Name: "docker.inspect_container", Summary: "Returns the daemon's description of a container, with its environment.",
			New: funcs.Defaults(describeFunc{path: "/containers/NAME/json"}), Private: true},
		{Name: "docker.inspect_image", Summary: "Returns the daemon's description of an image.", New: funcs.Defaults(describeFunc{path: "/images/NAME/json"}), Private: true},
		{Name: "docker.inspect_network", Summary: "Returns the daemon's description of a network.", New: funcs.Defaults(inspectNetworkFunc{})},
		{Name: "docker.exists", Summary: "Reports whether a container exists.", New: funcs.Defaults(existsFunc{}), FalseSucceeds: true},
		{Name: "docker.state", Summary: "Returns running, paused or stopped.", New: funcs.Defaults(stateFunc{})},
		{Name: "docker.pid", Summary: "Returns the ID of a container's first process.", New: funcs.Defaults(stateFunc{pid: true})},
		{Name: "docker.resolve_image_id", Summary: "Returns the ID of an image, or False.", New: funcs.Defaults(imageIDFunc{}), FalseSucceeds: true},
		{Name: "docker.list_containers", Summary: "Returns the names of the containers that run, or of all.", Order: "* all", New: funcs.Defaults(containersFunc{})},
		{Name: "docker.list_tags", Summary: "Returns the names of the images.", New: funcs.Defaults(tagsFunc{})},
		{Name: "docker.networks", Summary: "Returns the daemon's descriptions of networks.", New: funcs.Defaults(networksFunc{})},
	}
	for i := range all {
		all[i].Effect, all[i].NeedsTree, all[i].LikeState = funcs.ReadsHost, true, true
	}
	return all
}
