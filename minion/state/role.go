package state

// Role is what an argument means to code outside its module. Roles are bits: an argument may have several, and a
// question may be about several.
type Role uint32

// The roles. An argument that has none may hold anything, a file's text included.
const (
	Source     Role = 1 << iota // a URL or path that content comes from, or a list of which the first that exists is used
	Sources                     // a list of them, which are all used
	Contents                    // the text of a file, or its template
	Dataset                     // data that is written as a file's text
	PillarKeys                  // keys of the pillar whose values become a file's text
	GrainsKeys                  // likewise, of the grains
	Delimiter                   // between the parts of those keys
	Checksum                    // of a source, or the URL of a file that has it
	Method                      // says how a source is verified, or how a text is formatted
	Template                    // the template engine
	Variables                   // a mapping of variables for templates
	Defaults                    // likewise, and yields to Variables
	InputURL                    // the URL of another file that the state reads
	ScriptURL                   // the URL of a script and then its arguments; the URL counts only without a Source
	LinkTarget                  // a path that may be relative to the folder of the state's name

	OwnMode    // of the path in the state's name
	FolderMode // of the folders that it makes
	FileMode   // of the files below its name
	User
	Group
	Password
	Switch // chooses among fixed ways to work, and so never holds a file's text

	Packages   // a list of packages, each a name or a mapping from one
	PolicyName // a certificate policy of top.sls.yaml
	CAName     // the CA of such a policy
	KeyName    // a shared key of top.sls.yaml
	PairPath   // the file that has the other half of the key pair in the state's name

	KubernetesVersion // that the node is to run
)

// Sets of roles.
const (
	SourceRoles   = Source | Sources
	TextRoles     = SourceRoles | Contents | Dataset | PillarKeys | GrainsKeys // give a file its text
	TemplateRoles = Template | Variables | Defaults
	ModeRoles     = OwnMode | FolderMode | FileMode
	OwnerRoles    = User | Group
)

// usualRoles is what Salt's names for arguments mean in any function that does not say otherwise in Traits.Roles.
// So a function that declares nothing, or that we lack, still has its sources followed and its password hidden.
var usualRoles = map[string]Role{
	"source": Source, "sources": Sources, "contents": Contents, "dataset": Dataset,
	"contents_pillar": PillarKeys, "dataset_pillar": PillarKeys, "contents_grains": GrainsKeys, "contents_delimiter": Delimiter,
	"source_hash": Checksum, "source_hashes": Checksum,
	"source_hash_name": Method, "skip_verify": Method, "contents_newline": Method,
	"serializer": Method, "formatter": Method, "serializer_opts": Method,
	"template": Template, "context": Variables, "defaults": Defaults, "key_url": InputURL, "target": LinkTarget,
	"mode": OwnMode, "dir_mode": FolderMode, "file_mode": FileMode, "user": User, "group": Group, "password": Password,
	"makedirs": Switch, "show_changes": Switch, "show_diff": Switch,
}

// RoleOf returns the roles of an argument, by its name as written.
func (t *Traits) RoleOf(argument string) Role {
	if role, declared := t.Roles[argument]; declared {
		return role
	}
	return usualRoles[argument]
}

// Is reports whether r has any of the roles.
func (r Role) Is(roles Role) bool { return r&roles != 0 }
