#include "tests/fuzz/scripts.h"

#include "base/check.h"

#define A FUZZ_A
#define B FUZZ_B

/* A word that is too long for its collection to stay packed. */
#define TIMES_8(text) text text text text text text text text
#define WIDE TIMES_8(TIMES_8("0123456789abcdef0123456789abcdef0"))

const char *fuzz_script_at(size_t index)
{
    static const char *const scripts[] = {
        "set k 1 ex 9 nx get\nappend k 2\nincr k\nincrby k -9223372036854775807\ndecr k\n"
        "decrby k 5\ngetrange k -2 9\nstrlen k\ngetex k pxat 1900000000000\ngetset k v\ngetdel k\n",
        "mset a 1 b 2\nmsetnx c 3\nsetnx d 4\nsetex e 1 5\npsetex f 1 6\nmget a z\nexists a b\n"
        "rename a g\ntype g\nget g\ndel g\nunlink b\ndbsize\nflushdb async\nflushall\n",
        "set k v\nexpire k 5 nx\npexpire k 9000 gt\nexpireat k 1900000000 xx\nttl k\npttl k\n"
        "pexpireat k 9223372036854775807 lt\npersist k\nset k w keepttl\n",
        "mset ab 1 ac 2\nkeys a[^b-c]*\nscan 0 match a? count 1 type string\nhf.scan a '' 1\n",
        "hset h a 1 b 2\nhmset h c 3\nhsetnx h d 4\nhincrby h a 5\nhget h a\nhmget h a z\nhlen h\n"
        "hset h e " WIDE "\nhgetall h\nhkeys h\nhvals h\nhstrlen h a\nhexists h a\nhdel h a\n"
        "hrandfield h -2 withvalues\nhscan h 0 match * count 2\ncopy h i db 1 replace\n"
        "renamenx h j\nobject encoding j\nmemory usage j samples 1\nmove j 2\n",
        "sadd s 1 2 a\nsadd t a " WIDE "\nscard s\nsismember s 1\nsmismember t a b\nsmove s t 1\n"
        "sunionstore u s t\nsinter s t\nsdiff t s\nsintercard 2 s u limit 1\nsrandmember u 2\n"
        "smembers u\nsscan t 0\nsrem t a\nspop u\nspop s 9\npexpire u 1\n\n",
        "hello 3 setname n\nclient getname\nclient setinfo lib-name x\nclient id\nclient help\n"
        "client setname m\nconfig get max*\nconfig set save ''\nconfig help\nselect 1\necho e\n"
        "ping\ninfo all\nrole\ntime\nauth u p\nquit\n",
        "watch a b\nmulti\nset a 1\nclient setname n\nselect 1\nincr a\nwait 0 0\nexec\nwatch a\n"
        "incrbyfloat a 1.5e3\nmulti\nget a\nexec\nmulti\nnope\ndiscard\nunwatch\nreset\n",
        "setrange k 3 v\nsubstr k 0 1\nrandomkey\ntouch k\npexpiretime k\nwaitaof 0 0 5\n"
        "command docs set\ncommand info client\ncommand getkeys mset a 1\nclient list id 7\n"
        "command list filterby pattern c*\nclient reply on\nclient kill addr x skipme no\n",
        "hf.set k v px 500\nhf.get k\nhf.check k ifversion 3.1\nhf.incr n 2 px 9\nhf.changes ''\n"
        "hf.batch 3 hf.set k w 2 hf.get k\nhf.del k ifversion 3.3\n",
        "eval \"redis.call('set', KEYS[1], 1.5) return {cjson.decode(ARGV[1]), {map = {a = 1}}}\" "
        "1 k "
        "[1]\nscript load 'return 1'\nevalsha e0e1f9fabfc9d4800c877a703b823ac0578ff8db 0\n"
        "evalsha_ro e0e1f9fabfc9d4800c877a703b823ac0578ff8db 0\nscript exists a\nscript flush\n"
        "eval_ro \"#!lua flags=no-writes,allow-oom\\nreturn redis.pcall('get', ('k'):match('.'))\" "
        "0\n"
        "script help\nscript kill\n",
        "lock.acquire n 500 wait 1\nlock.extend n 206158430208 900\nlock.check n 206158430208\n"
        "lock.release n 206158430208\n",
        "queue.config q maxattempts 1 maxsize 1KiB\nqueue.putmany q 0 a b\nqueue.put q c delay 9\n"
        "queue.take q count 2 lease 1 wait 1\n\nqueue.peek q:dead count 2\nqueue.take q:dead\n"
        "queue.redrive q\nqueue.ackmany q 1-0123456789abcdef\nqueue.stats q\nqueue.list q\n"
        "queue.purge q count 1\nqueue.delete q\n",
        "limit.take a 3/s and a 1GB/d cost 25MB and b 7/5m smooth burst 2\n\nlimit.take a 3/s\n"
        "limit.take c 9223372036854775807/36500d smooth cost 9223372036854775807\n"
        "limit.peek a 200/s cost 199\nlimit.reset a 3/s\ncl.throttle t 15 30 60 2\n"
        "cl.throttle t 0 1 1 -1\ndel t\n",
        "session.create user u idle 9000 absolute 90000 cap 2 refuse fields f 1" A "\n"
        "session.get" A "notouch full fields f\nsession.touch" A "\nsession.incr" A "f 2\n"
        "session.set" A "g v\nsession.del" A "g\nsession.save" A "3.4 f v\nsession.end" A "\n",
        "session.create user u" A "\nsession.lock" A "900\nsession.extendlock" A "206158430208 9\n"
        "session.update" A "ifversion 3.1 fence 206158430208 clear set f 1 incr f 1 del f\n"
        "session.unlock" A "206158430208\nsession.rotate" A "grace 500 user w cap 1" B "\n"
        "session.list w fields f\nsession.revoke w 00\nsession.endall w except" B "\n"
        "session.events from 5000-3-1 count 2\n",
    };
    return index < HF_COUNT_OF(scripts) ? scripts[index] : NULL;
}
