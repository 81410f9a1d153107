# fish completion for locktrial
function __locktrial_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l answer ($words[1] __complete -- $words[2..] "$typed" 2>/dev/null)
    if test "$answer[1]" = files
        # A command that has no completions of its own gets those of paths.
        complete -C"__locktrial_paths $typed"
    else
        string join \n -- $answer[2..]
    end
end
complete -c locktrial -f -a '(__locktrial_complete)'
