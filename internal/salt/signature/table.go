package signature

import (
	"strings"
	"sync"
)

// declarations has a signature for the functions that each key names. See takes for the notation.
func declarations() map[string]*Signature {
	const environments = " !pillarenv=base !saltenv=base"
	return map[string]*Signature{
		"cmd.which cmd.has_exec": takes("cmd"),
		"cmd.run": command(`python_shell env clean_env !template rstrip umask output_encoding output_loglevel log_callback hide_output timeout
			reset_system_locale ignore_retcode !saltenv=base use_vt redirect_stderr bg password encoded_cmd raise_err prepend_path`, ""),
		"cmd.shell": command(`env clean_env !template rstrip umask output_encoding output_loglevel log_callback hide_output timeout
			reset_system_locale ignore_retcode !saltenv=base use_vt bg password prepend_path`, "python_shell redirect_stderr encoded_cmd raise_err"),
		"cmd.run_stdout cmd.run_stderr": command(`python_shell env clean_env !template rstrip umask output_encoding output_loglevel log_callback
			hide_output timeout reset_system_locale ignore_retcode !saltenv=base use_vt password prepend_path`, "bg encoded_cmd raise_err"),
		"cmd.run_all": command(`python_shell env clean_env !template rstrip umask output_encoding output_loglevel log_callback hide_output timeout
			reset_system_locale ignore_retcode !saltenv=base use_vt redirect_stderr password encoded_cmd prepend_path`, "bg raise_err"),
		"cmd.retcode": command(`python_shell env clean_env !template umask output_encoding output_loglevel log_callback timeout
			reset_system_locale ignore_retcode !saltenv=base use_vt password`, "prepend_path rstrip bg encoded_cmd raise_err"),

		"config.get":    takes("key default delimiter merge omit_opts omit_pillar omit_master omit_grains"),
		"config.option": takes("value default omit_opts omit_grains omit_pillar omit_master omit_all wildcard"),

		"cp.get_file_str":                    takes("path saltenv"),
		"cp.list_master cp.list_master_dirs": takes("saltenv prefix"),
		"cp.list_states":                     takes("saltenv"),

		"defaults.deepcopy": takes("source"),
		"defaults.get":      takes("key default"),
		"defaults.merge":    takes("dest src merge_lists in_place convert_none"),
		"defaults.update":   takes("dest defaults merge_lists in_place convert_none"),

		"dig.A dig.AAAA dnsutil.A dnsutil.AAAA": takes("host nameserver"),
		"dnsutil.serial":                        takes("zone update"),

		"environ.get":       takes("key default"),
		"environ.has_value": takes("key value"),

		"file.basename file.dirname file.normpath file.path_exists_glob":       takes("path"),
		"file.directory_exists file.file_exists file.is_link file.readdir":     takes("path"),
		"file.get_gid file.get_group file.get_mode file.get_uid file.get_user": takes("path follow_symlinks"),

		"file.check_hash":     takes("path file_hash"),
		"file.contains":       takes("path text"),
		"file.contains_regex": takes("path regex lchar"),
		"file.get_hash":       takes("path form chunk_size").idle("It only sets how much Salt reads at a time.", "chunk_size"),
		"file.join":           takes("*args"),
		"file.read":           takes("path !binary=False"),
		"file.readlink":       takes("path canonicalize"),
		"file.search": takes("path pattern flags bufsize ignore_if_missing multiline").
			idle("The whole file is searched.", "bufsize").idle("A missing file never matches.", "ignore_if_missing"),

		"grains.equals":           takes("key value"),
		"grains.filter_by":        takes("lookup_dict grain merge default base"),
		"grains.get grains.fetch": takes("key default delimiter ordered").idle("Mappings always keep their order.", "ordered"),
		"grains.has_value":        takes("key"),
		"grains.item":             takes("*args default delimiter !sanitize=False"),
		"grains.items":            takes("!sanitize=False"),
		"grains.ls":               takes(""),

		"group.info": takes("name !root"),

		"hashutil.base64_b64decode hashutil.base64_decodestring":            takes("instr"),
		"hashutil.base64_b64encode hashutil.base64_encodestring":            takes("instr"),
		"hashutil.md5_digest hashutil.sha256_digest hashutil.sha512_digest": takes("instr"),

		"hashutil.digest":       takes("instr checksum"),
		"hashutil.hmac_compute": takes("string shared_secret"),

		"http.query": takes(`url method params data header_dict username password timeout decode decode_type status text headers
			raise_error verify_ssl * agent backend hide_fields port !data_file !header_list !header_file !auth !cookies !cookie_jar
			!cookie_format=lwp !persist_session=False !session_cookie_jar !data_render=False !data_renderer !header_render=False
			!header_renderer !template_dict !test=False !test_url !node=minion !opts !ca_bundle !cert !text_out !headers_out !decode_out
			!stream=False !streaming_callback !header_callback !handle=False !formdata=False !formdata_fieldname !formdata_filename
			!decode_body=True`).
			idle("It chooses among Python's libraries.", "backend").idle("Requests are not logged.", "hide_fields").
			idle("As in Salt, the request goes to the port of the URL.", "port"),

		"log.trace log.debug log.info log.warning log.error log.critical log.exception": takes("message").
			idle("Templates write no log, since a message may hold a secret.", "message"),

		"match.compound match.glob match.list match.pcre":             takes("tgt minion_id"),
		"match.grain match.grain_pcre match.pillar match.pillar_pcre": takes("tgt delimiter"),

		"match.filter_by": takes("lookup tgt_type minion_id merge merge_lists default"),
		"match.ipcidr":    takes("tgt"),
		"match.search_by": takes("lookup tgt_type minion_id"),

		"mine.get": takes("tgt fun tgt_type exclude_minion * expr_form"),

		"network.get_fqdn network.get_hostname network.interfaces":            takes(""),
		"network.hw_addr network.interface network.interface_ip":              takes("iface"),
		"network.ip_addrs network.ipaddrs network.ip_addrs6 network.ipaddrs6": takes("interface include_loopback cidr type"),

		"network.calc_net":                       takes("ip_addr netmask"),
		"network.convert_cidr network.in_subnet": takes("cidr"),
		"network.ip_in_subnet":                   takes("ip_addr cidr"),
		"network.is_loopback network.is_private": takes("ip_addr"),

		"pillar.filter_by":         takes("lookup_dict pillar merge default base"),
		"pillar.get pillar.fetch":  takes("key default merge merge_nested_lists delimiter pillarenv saltenv"),
		"pillar.item":              takes("*args default delimiter" + environments),
		"pillar.items pillar.data": takes("*args default delimiter !pillar !pillar_enc" + environments),
		"pillar.keys":              takes("key delimiter"),
		"pillar.ls":                takes("*args !pillar !pillar_enc" + environments),
		"pillar.raw":               takes("key"),

		"pkg.list_pkgs":   takes("versions_as_list !removed=False !purge_desired=False * use_context").idle(currentPackages, "use_context"),
		"pkg.version":     takes("*args versions_as_list !removed=False !purge_desired=False use_context").idle(currentPackages, "use_context"),
		"pkg.version_cmp": takes("pkg1 pkg2 ignore_epoch"),

		"random.get_str":    takes("length chars lowercase uppercase digits punctuation whitespace printable"),
		"random.hash":       takes("value algorithm"),
		"random.rand_int":   takes("start end seed"),
		"random.sample":     takes("value size seed"),
		"random.seed":       takes("range hash"),
		"random.shuffle":    takes("value seed"),
		"random.str_encode": takes("value !encoder=base64"),

		"service.available service.missing": takes("name"),
		"service.disabled service.enabled":  takes("name !root"),
		"service.masked":                    takes("name !runtime=False !root"),
		"service.status":                    takes("name sig").idle("As in Salt, systemd is asked, and not the list of processes.", "sig"),

		"slsutil.dir_exists slsutil.file_exists slsutil.path_exists": takes("path saltenv"),

		"slsutil.boolstr":     takes("value true false"),
		"slsutil.deserialize": takes("serializer stream_or_string"),
		"slsutil.findup":      takes("startpath filenames saltenv"),
		"slsutil.merge":       takes("obj_a obj_b strategy renderer merge_lists"),
		"slsutil.merge_all":   takes("lst strategy renderer merge_lists"),
		"slsutil.renderer":    takes("path string default_renderer * !saltenv=base **"),
		"slsutil.serialize":   takes("serializer obj **"),
		"slsutil.update":      takes("dest upd recursive_update merge_lists"),

		"status.time": takes("format"),
		"sysctl.get":  takes("name"),

		"test.arg":                       takes("*args **"),
		"test.echo":                      takes("text"),
		"test.exception":                 takes("message"),
		"test.false test.ping test.true": takes(""),

		"timezone.get_zone": takes(""),

		"user.info":                           takes("name !root"),
		"user.list_groups user.primary_group": takes("name"),
		"user.list_users":                     takes("!root"),
	}
}

const currentPackages = "The answer is always current."

// command returns the signature of a function that runs a command. Salt's differ in the order of the middle arguments.
func command(middle, keywords string) *Signature {
	s := takes("cmd cwd stdin runas group shell " + middle + " success_retcodes success_stdout success_stderr * " + keywords +
		" stdin_raw_newlines quiet windows_codepage !pillar !pillar_override !pillarenv=base !stdout !stderr !with_communicate=True")
	s.NoEffect = IdleInCommands()
	return s
}

// IdleInCommands returns, with the reasons, the arguments that have no effect on any command, be it a state's.
func IdleInCommands() map[string]string {
	const logs, windows = "Commands and their output are not logged.", "Salt uses it only on Windows."
	return map[string]string{
		"output_loglevel": logs, "log_callback": logs, "quiet": logs,
		"use_vt":   "Salt uses a terminal to log the output as it comes. Here a command has none, and its output is kept.",
		"password": windows, "encoded_cmd": windows, "windows_codepage": windows,
	}
}

var table = sync.OnceValue(func() map[string]*Signature {
	byName := map[string]*Signature{}
	for names, s := range declarations() {
		for name := range strings.FieldsSeq(names) {
			byName[name] = s
		}
	}
	return byName
})
